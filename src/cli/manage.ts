// The commands that change the jobs in a file's store.
import { isAwsText } from '../calendar/text-kind.js';
import type { SourceOptions } from '../config/source.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { Actions } from '../operations/actions.js';
import { actOnAll, type BulkAction } from '../operations/bulk-actions.js';
import { describeSurvey } from '../operations/english.js';
import { readTypedPolicy } from '../operations/typed-policy.js';
import { describe } from '../policies/describe.js';
import type { ParseOptions } from '../policies/parse-policy.js';
import { readTypedTime } from '../time/typed-time.js';
import { DAY } from '../time/units.js';
import { dayAt, instantOf } from '../time/wall.js';
import type { Zone } from '../time/zone.js';
import { filterOf, type FilterOptions } from './filters.js';
import { printLine } from './output.js';
import { withJob, withStore } from './with-store.js';

type TextOptions = SourceOptions & Pick<ParseOptions, 'dialect' | 'dayRule'> & { zone?: string };
type ChangeOptions = SourceOptions & FilterOptions & { yes?: boolean };

export async function migrate(file: string, options: SourceOptions): Promise<void> {
  // Opening a store is what makes or migrates it.
  await withStore(file, options, (scheduler) => scheduler.flush(), true);
  printLine('The store is up to date.');
}

function act(
  file: string,
  name: string,
  options: SourceOptions,
  action: (job: Actions, zone: Zone, now: number) => Promise<string>,
): Promise<void> {
  return withJob(file, name, options, async (scheduler, { zone }) => {
    // A store on a server knows the time only once it is open.
    await scheduler.flush();
    printLine(await action(new Actions(scheduler, name), zone, scheduler.now().getTime()));
  });
}

export function runNow(file: string, name: string, options: SourceOptions): Promise<void> {
  return act(file, name, options, (job) => job.runNow());
}

function remove(file: string, name: string, options: SourceOptions): Promise<void> {
  return withJob(file, name, options, async (scheduler, { isInFile }) => {
    printLine(await new Actions(scheduler, name).remove());
    if (isInFile({ name, handler: null }))
      printLine(`It is still in ${file}, so the next start or reload brings it back.`);
  });
}

function changeAll(file: string, action: BulkAction, options: ChangeOptions): Promise<void> {
  const filter = filterOf(options);
  return withStore(file, options, async (scheduler) => {
    const found = await scheduler.inspector.survey(filter);
    printLine(`The filter matches ${describeSurvey(found)}.`);
    if (found.count === 0 && filter.cause !== undefined)
      printLine('--cause takes a whole cause, as `failures` prints it.');
    if (found.count === 0) return;
    if (!options.yes) throw new InvalidArgumentError(`Nothing was changed. To ${action} them, add --yes.`);
    printLine(await actOnAll(scheduler, action, filter, found));
  });
}

/** A command that takes either one job or a filter. */
export function change(
  action: BulkAction,
): (file: string, name: string | undefined, options: ChangeOptions) => Promise<void> {
  return async (file, name, options) => {
    const hasFilter = Object.keys(filterOf(options)).length > 0;
    if (hasFilter === (name !== undefined))
      throw new InvalidArgumentError('Give either the name of a job, or a filter such as --handler or --failing.');
    if (name === undefined) await changeAll(file, action, options);
    else if (action === 'remove') await remove(file, name, options);
    else await act(file, name, options, (job) => job[action]());
  };
}

export function backfill(
  file: string,
  name: string,
  options: SourceOptions & { from: string; until: string; force?: boolean },
): Promise<void> {
  return act(file, name, options, (job, zone, now) => {
    const [from, until] = [
      readTypedTime('--from', options.from, zone, now),
      readTypedTime('--until', options.until, zone, now),
    ];
    // A date alone is meant as that whole day.
    const end = /^\s*\d{4}-\d\d-\d\d\s*$/.test(options.until)
      ? instantOf(zone, (dayAt(zone, until) + 1) * DAY) - 1
      : until;
    if (end < from) throw new InvalidArgumentError('--until is earlier than --from.');
    return job.backfill({ from, until: end, force: options.force });
  });
}

export function reschedule(file: string, name: string, text: string, options: TextOptions): Promise<void> {
  return act(file, name, options, async (job, zone, now) => {
    const { zone: timeZone, dialect, dayRule } = options;
    const policy = readTypedPolicy(
      text,
      { key: name, timeZone: timeZone ?? (isAwsText(text) ? undefined : zone.name), dialect, dayRule },
      now,
    );
    return `${await job.reschedule(policy)} Schedule: ${describe(policy)}.`;
  });
}
