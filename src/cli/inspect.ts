// The commands that look at a file's store, and change nothing.
import type { SourceOptions } from '../config/source.js';
import { StorageError } from '../errors/errors.js';
import { counted, labelOfCount, NO_PROBLEMS } from '../operations/english.js';
import { findFailures } from '../operations/failures.js';
import { shownState } from '../operations/shown-state.js';
import { type MissedCount, withMissedCounts } from '../operations/slots.js';
import { summaryOf } from '../scheduler/model/cause.js';
import type { ErrorData } from '../scheduler/model/error-data.js';
import type { HistoryEntry, Outcome } from '../scheduler/model/history.js';
import { MAX_COUNT } from '../scheduler/queries/health.js';
import type { JobInfo } from '../scheduler/queries/job-info.js';
import { toInterval } from '../time/duration.js';
import { readTypedTime } from '../time/typed-time.js';
import type { Zone } from '../time/zone.js';
import { filterOf, type FilterOptions } from './filters.js';
import { errorText, type JsonOption, localTime, printJson, printLine, printTable, timeTaken } from './output.js';
import { withJob, withStore } from './with-store.js';

type Options = SourceOptions & JsonOption;

interface RunsOptions extends Options {
  handler?: string;
  outcome?: Outcome[];
  last?: string;
  from?: string;
  until?: string;
  limit: number;
}

const LINES_SHOWN = 10;
const ERROR_SHOWN = 60;

export function health(file: string, options: Options): Promise<void> {
  const { json } = options;
  return withStore(file, options, async (scheduler) => {
    const found = await scheduler.health();
    const { storeError, workers, counts, problems } = found;
    if (storeError !== null || problems.length > 0) process.exitCode = 1;
    if (json) printJson(found);
    else if (storeError !== null) throw new StorageError(storeError);
    else {
      const numbers = Object.entries(counts).map(
        ([name, count]) => `${count}${count < MAX_COUNT ? '' : '+'} ${labelOfCount(name)}`,
      );
      printLine(`Schedulers started: ${workers}. Jobs: ${numbers.join(', ')}.`);
      if (problems.length === 0) printLine(NO_PROBLEMS);
      else
        printTable([['JOB', 'PROBLEM', 'DETAIL'], ...problems.map(({ name, kind, message }) => [name, kind, message])]);
    }
  });
}

function gistOf(error: ErrorData): string {
  const summary = summaryOf(error);
  if (summary.length <= ERROR_SHOWN) return summary;
  return error.code === 'ERR_COMMAND_FAILED' ? `…${summary.slice(-ERROR_SHOWN)}` : `${summary.slice(0, ERROR_SHOWN)}…`;
}

function lastOutcome({ lastEndTime, lastSuccessTime, lastError, cause }: JobInfo): string {
  if (cause !== null) return `error: ${lastError ? gistOf(lastError) : cause}`;
  if (lastEndTime === null) return '-';
  return lastSuccessTime !== null && lastSuccessTime >= lastEndTime ? 'succeeded' : 'cancelled';
}

export function status(file: string, options: Options & FilterOptions & { limit?: number }): Promise<void> {
  const { json, limit = Number.MAX_SAFE_INTEGER } = options;
  const filter = filterOf(options);
  return withStore(file, options, async (scheduler, { zone, isInFile }) => {
    const { jobs, cursor } = await scheduler.list({ ...filter, limit });
    // This process loads no code, so `hasHandler` is told from the file.
    if (json) printJson({ jobs: jobs.map((job) => ({ ...job, hasHandler: isInFile(job) })) });
    else if (jobs.length === 0) printLine(Object.keys(filter).length > 0 ? 'No job matches.' : 'There are no jobs.');
    else {
      const rows = jobs.map((job) => [
        job.name,
        `${shownState(job)}${isInFile(job) ? '' : ', not in file'}`,
        localTime(job.retry?.time ?? job.nextTriggerTime, zone),
        localTime(job.lastTriggerTime, zone),
        String(job.triggerCount),
        lastOutcome(job),
      ]);
      printTable([['JOB', 'STATE', 'NEXT', 'LAST', 'RUNS', 'OUTCOME'], ...rows]);
      if (cursor !== null) printLine(`These are the first ${counted(limit, 'job')}. --limit shows more.`);
    }
  });
}

function detailOf(entry: HistoryEntry & MissedCount, zone: Zone): string {
  const { error, count, isAtLeast, until, reason, trigger, late } = entry;
  if (count === 1 && !isAtLeast) return `1 slot (${reason ?? ''})`;
  if (until !== undefined)
    return `${count ?? 1}${isAtLeast ? '+' : ''} slots up to ${localTime(until, zone)} (${reason ?? ''})`;
  return [trigger !== 'schedule' && trigger, late && `late (${late})`, error && errorText(error)]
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
    const named = entries.map((entry) => ({ ...entry, name }));
    const rows = (await withMissedCounts(scheduler, named)).map((entry) => {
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

export function failures(file: string, options: Options & FilterOptions): Promise<void> {
  return withStore(file, options, async (scheduler) => {
    const { groups } = await findFailures(scheduler, filterOf(options), Number.MAX_SAFE_INTEGER);
    const rows = groups.map(({ count, handler, cause, names }) => [
      String(count),
      handler ?? '-',
      names[0] ?? '',
      cause,
    ]);
    if (options.json) printJson({ groups });
    else if (groups.length === 0) printLine('No job is failing.');
    else printTable([['JOBS', 'HANDLER', 'FIRST', 'CAUSE'], ...rows]);
  });
}

export function runs(file: string, options: RunsOptions): Promise<void> {
  const { handler, outcome, last, limit, json } = options;
  return withStore(file, options, async (scheduler, { zone }) => {
    // A store on a server knows the time only once it is open.
    await scheduler.flush();
    const now = scheduler.now().getTime();
    const timeIn = (flag: string, text?: string): number | undefined =>
      text === undefined ? undefined : readTypedTime(flag, text, zone, now);
    const from = last === undefined ? timeIn('--from', options.from) : now - toInterval('--last', last);
    const page = await scheduler.runs({ handler, outcome, from, until: timeIn('--until', options.until), limit });
    const entries = await withMissedCounts(scheduler, page.runs);
    if (json) printJson({ runs: entries });
    else if (entries.length === 0) printLine('No such run is on record.');
    else {
      const rows = entries.map((entry) => [
        localTime(entry.endTime ?? entry.until ?? null, zone),
        entry.name,
        entry.handler ?? '-',
        entry.outcome,
        timeTaken(entry),
        detailOf(entry, zone),
      ]);
      printTable([['ENDED', 'JOB', 'HANDLER', 'OUTCOME', 'TOOK', 'DETAIL'], ...rows]);
      if (page.cursor !== null) printLine(`These are the latest ${counted(limit, 'run')}. --limit shows more.`);
    }
  });
}
