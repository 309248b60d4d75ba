// The flags that say which jobs a command is for.
import { type Command, Option } from 'commander';
import { givenConditions } from '../operations/bulk-actions.js';
import { JOB_STATES } from '../scheduler/model/state.js';
import type { JobFilter } from '../scheduler/queries/job-filter.js';

/** Commander reads `--no-code` as `code: false`. */
export type FilterOptions = Omit<JobFilter, 'noHandler'> & { code?: boolean };

export function withFilters(command: Command): Command {
  return command
    .addOption(new Option('--state <state>', 'only jobs in this state').choices(JOB_STATES))
    .option('--failing', 'only jobs that are failing')
    .option('--cause <text>', 'only jobs that fail with this cause, as `failures` prints it')
    .option('--handler <name>', 'only the jobs of this handler')
    .option('--tenant <name>', 'only the jobs of this tenant')
    .option('--no-code', 'only jobs that no started scheduler has the code for')
    .option('--prefix <text>', 'only names that start with this')
    .option('--search <text>', 'only names that contain this');
}

export function filterOf({ state, failing, cause, handler, tenant, code, prefix, search }: FilterOptions): JobFilter {
  return givenConditions({ state, failing, cause, handler, tenant, noHandler: code === false, prefix, search });
}
