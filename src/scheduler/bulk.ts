// The calls that change every job that a filter matches, a batch at a time.
import { checkOptions } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import type { Change } from './model/change.js';
import { exists } from './model/job.js';
import { checkJobName } from './model/names.js';
import { candidates, matches, matching, type Selection, statesOf } from './queries/filter.js';
import { FILTER_NAMES, type JobFilter } from './queries/job-filter.js';
import type { Store } from './store/store.js';

/** Each gives how many jobs it has changed. */
export interface BulkEdit {
  /** @param isMeant - Says whether a job still matches, now that it is locked. */
  jobs(names: readonly string[], isMeant: (change: Change) => boolean): Promise<number>;
  /** A change to a member is one to its group too, so members are changed one at a time. */
  member(name: string): Promise<number>;
}

/** A condition that is undefined or empty is most likely a variable that was meant to have a value. */
export function checkNarrows(call: string, filter: JobFilter): void {
  checkOptions(call, filter, FILTER_NAMES);
  const given: [string, unknown][] = Object.entries(filter);
  for (const [name, value] of given)
    if (value === undefined || value === '' || value === false || (value === null && name !== 'handler'))
      throw new InvalidArgumentError(`The filter of ${call} has a ${name} that would match every job. Leave it out.`);
  if (given.length === 0)
    throw new InvalidArgumentError(`${call} needs a filter that says which jobs, such as { tenant } or { prefix }.`);
  if (filter.prefix !== undefined) checkJobName('prefix', filter.prefix);
}

export async function changeAll(
  store: Pick<Store, 'names' | 'read'>,
  selection: Selection,
  edit: BulkEdit,
): Promise<number> {
  const isMeant = ({ job }: Change): boolean =>
    exists(job) && job.spec.declared.kind !== 'member' && matches(selection, { job, timedBy: job });
  let count = 0;
  for await (const names of candidates(store, selection, { states: statesOf(selection, 'others') }))
    count += await edit.jobs(names, isMeant);
  for await (const members of matching(store, selection, { states: statesOf(selection, 'members') }))
    for (const { job } of members) count += await edit.member(job.name);
  return count;
}
