// The commands that work on a file's store, beside a running `tickwright run`.
import { isAwsText } from '../calendar/text-kind.js';
import { readStore, type StoreOfFile } from '../config/open-store.js';
import type { SourceOptions } from '../config/source.js';
import { Actions } from '../dashboard/actions.js';
import { readTypedPolicy } from '../dashboard/typed-policy.js';
import { InvalidArgumentError, JobNotFoundError, StorageError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import { describe } from '../policies/describe.js';
import type { ParseOptions } from '../policies/parse-policy.js';
import type { ListOptions } from '../scheduler/queries/job-filter.js';
import { MAX_COUNT } from '../scheduler/queries/health.js';
import type { JobInfo } from '../scheduler/queries/job-info.js';
import type { ErrorData } from '../scheduler/model/error-data.js';
import type { HistoryEntry } from '../scheduler/model/history.js';
import { Scheduler } from '../scheduler/scheduler.js';
import { readTypedTime } from '../time/typed-time.js';
import { DAY } from '../time/units.js';
import { dayAt, instantOf } from '../time/wall.js';
import type { Zone } from '../time/zone.js';
import { type JsonOption, localTime, printJson, printLine, printTable, timeTaken } from './output.js';

type Options = SourceOptions & JsonOption;
type TextOptions = SourceOptions & Pick<ParseOptions, 'dialect' | 'dayRule'> & { zone?: string };

const LINES_SHOWN = 10;
const ERROR_SHOWN = 60;

async function withStore(
  file: string,
  options: SourceOptions,
  act: (scheduler: Scheduler, store: StoreOfFile) => Promise<void>,
  toMigrate = false,
): Promise<void> {
  const store = await readStore(file, options, toMigrate);
  const scheduler = new Scheduler({ backend: store.backend });
  // The command's own failure is thrown, and printed once.
  scheduler.on('error', () => undefined);
  try {
    await act(scheduler, store);
  } finally {
    await scheduler.stop();
  }
}

/** A crontab's names end in a hash, which people leave out. */
function withJob(
  file: string,
  name: string,
  options: SourceOptions,
  act: (scheduler: Scheduler, store: StoreOfFile) => Promise<void>,
): Promise<void> {
  return withStore(file, options, async (scheduler, store) => {
    try {
      await act(scheduler, store);
    } catch (error) {
      if (!(error instanceof JobNotFoundError)) throw error;
      const [meant, another] = (await scheduler.list({ prefix: name, limit: 2 })).jobs;
      if (meant && !another) error.message += ` Did you mean ${show(meant.name)}?`;
      throw error;
    }
  });
}

export async function migrate(file: string, options: SourceOptions): Promise<void> {
  // Opening a store is what makes or migrates it.
  await withStore(file, options, (scheduler) => scheduler.flush(), true);
  printLine('The store is up to date.');
}

export function health(file: string, options: Options): Promise<void> {
  const { json } = options;
  return withStore(file, options, async (scheduler) => {
    const found = await scheduler.health();
    const { storeError, workers, counts, problems } = found;
    if (storeError !== null || problems.length > 0) process.exitCode = 1;
    if (json) printJson(found);
    else if (storeError !== null) throw new StorageError(storeError);
    else {
      const numbers = Object.entries(counts).map(([name, count]) => `${count}${count < MAX_COUNT ? '' : '+'} ${name}`);
      printLine(`Schedulers started: ${workers}. Jobs: ${numbers.join(', ')}.`);
      if (problems.length === 0) printLine('No job has a problem.');
      else
        printTable([['JOB', 'PROBLEM', 'DETAIL'], ...problems.map(({ name, kind, message }) => [name, kind, message])]);
    }
  });
}

/** A command's error ends with the last that it printed, which is where it says what went wrong. */
function gistOf({ code, message }: ErrorData): string {
  if (message.length <= ERROR_SHOWN) return message;
  return code === 'ERR_COMMAND_FAILED' ? `…${message.slice(-ERROR_SHOWN)}` : `${message.slice(0, ERROR_SHOWN)}…`;
}

function lastOutcome({ lastEndTime, lastSuccessTime, consecutiveFailures, lastError, state, retry }: JobInfo): string {
  if (consecutiveFailures > 0 || retry !== null || state === 'faulted')
    return `error: ${lastError ? gistOf(lastError) : ''}`;
  if (lastEndTime === null) return '-';
  return lastSuccessTime !== null && lastSuccessTime >= lastEndTime ? 'succeeded' : 'cancelled';
}

export function status(file: string, options: Options & ListOptions): Promise<void> {
  const { json, state, failing, prefix, search, limit = Number.MAX_SAFE_INTEGER } = options;
  const filter = { state, failing, prefix, search };
  return withStore(file, options, async (scheduler, { zone, isInFile }) => {
    const { jobs } = await scheduler.list({ ...filter, limit });
    // This process loads no code, so `hasHandler` is told from the file.
    if (json) printJson({ jobs: jobs.map((job) => ({ ...job, hasHandler: isInFile(job) })) });
    else if (jobs.length === 0)
      printLine(Object.values(filter).some(Boolean) ? 'No job matches.' : 'There are no jobs.');
    else {
      const rows = jobs.map((job) => [
        job.name,
        `${job.retry && job.state === 'running' ? 'retrying' : job.state}${isInFile(job) ? '' : ', not in file'}`,
        localTime(job.retry?.time ?? job.nextTriggerTime, zone),
        localTime(job.lastTriggerTime, zone),
        String(job.triggerCount),
        lastOutcome(job),
      ]);
      printTable([['JOB', 'STATE', 'NEXT', 'LAST', 'RUNS', 'OUTCOME'], ...rows]);
    }
  });
}

function detailOf({ error, output, count, until, reason, trigger, late }: HistoryEntry, zone: Zone): string {
  if (until !== undefined) return `${count ?? 1} up to ${localTime(until, zone)} (${reason ?? ''})`;
  // A command's error ends with its output, which is shown below it.
  const message =
    output !== undefined && error?.code === 'ERR_COMMAND_FAILED' ? error.message.split(': ')[0] : error?.message;
  return [trigger !== 'schedule' && trigger, late && `late (${late})`, message, error?.cause?.message]
    .filter(Boolean)
    .join(': ');
}

function outputOf({ output }: HistoryEntry, isFull: boolean): string[] {
  const lines = output?.split('\n') ?? [];
  if (isFull || lines.length <= LINES_SHOWN) return lines;
  return ['(--full shows the earlier lines)', ...lines.slice(-LINES_SHOWN)];
}

export function history(
  file: string,
  name: string,
  options: Options & { limit: number; full?: boolean },
): Promise<void> {
  const { limit, json, full = false } = options;
  return withJob(file, name, options, async (scheduler, { zone }) => {
    const entries = await scheduler.history(name, { limit });
    const rows = entries.map((entry) => {
      const took = timeTaken(entry);
      return [localTime(entry.scheduledTime, zone), entry.outcome, took, String(entry.attempts), detailOf(entry, zone)];
    });
    if (json) printJson({ history: entries });
    else
      printTable(
        [['SLOT', 'OUTCOME', 'TOOK', 'ATTEMPTS', 'DETAIL'], ...rows],
        [[], ...entries.map((entry) => outputOf(entry, full))],
      );
  });
}

export function why(file: string, name: string, time: string, options: Options): Promise<void> {
  const { json } = options;
  return withJob(file, name, options, async (scheduler, { zone }) => {
    const instant = new Date(readTypedTime('The time', time, zone, scheduler.now().getTime()));
    const explanation = await scheduler.explain(name, instant, { timeZone: zone.name });
    if (json) printJson(explanation);
    else printLine(`${name} at ${localTime(instant, zone)}: ${explanation.message}`);
  });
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

export function command(
  call: 'pause' | 'resume' | 'runNow' | 'cancel',
): (file: string, name: string, options: SourceOptions) => Promise<void> {
  return (file, name, options) => act(file, name, options, (job) => job[call]());
}

export function remove(file: string, name: string, options: SourceOptions): Promise<void> {
  return withJob(file, name, options, async (scheduler, { isInFile }) => {
    printLine(await new Actions(scheduler, name).remove());
    if (isInFile({ name, handler: null }))
      printLine(`It is still in ${file}, so the next start or reload brings it back.`);
  });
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
