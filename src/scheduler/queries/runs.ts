// History across jobs, and a page of one job's.
import { checkChoice, checkInteger, checkOptions, invalid, isRecord } from '../../errors/checks.js';
import { type Instant, toTime } from '../../time/instant.js';
import type { HandlerName } from '../define-handler.js';
import { type HistoryEntry, type Outcome, OUTCOMES, toHistoryEntry } from '../model/history.js';
import { hasForbiddenCharacter } from '../model/names.js';
import type { HistoryKey, Store } from '../store/store.js';
import { toQueue } from './filter.js';

export interface RunsOptions {
  /** Only the runs of this handler or, for null, those of the jobs that were made with `add`. */
  handler?: HandlerName | null;
  /** Only this outcome, or any of these. */
  outcome?: Outcome | readonly Outcome[];
  /** Only runs that ended at this time or later. */
  from?: Instant;
  /** Only runs that ended before this time. */
  until?: Instant;
  /** Default: 100. */
  limit?: number;
  /** The `cursor` of the page before. */
  cursor?: string | null;
}

/** A history entry, with the job that it is for. */
export interface RunEntry extends HistoryEntry {
  name: string;
  /** For a job made with `create`, the name given to `define`. */
  handler: string | null;
}

export interface RunPage {
  /** Newest first. */
  runs: RunEntry[];
  /** Null on the last page. */
  cursor: string | null;
}

const MOST_RUNS = 10_000;

function readCursor(cursor: unknown): HistoryKey {
  const [, time, number, name] = (typeof cursor === 'string' && /^(-?\d{1,16}) (\d{1,15}) (.+)$/s.exec(cursor)) || [];
  if (name === undefined || hasForbiddenCharacter(name)) throw invalid('cursor', 'what an earlier call gave', cursor);
  return { time: Number(time), number: Number(number), name };
}

export async function findRuns(store: Pick<Store, 'findEntries'>, options: RunsOptions): Promise<RunPage> {
  checkOptions('runs', options, ['handler', 'outcome', 'from', 'until', 'limit', 'cursor']);
  const { handler, outcome = OUTCOMES, from, until, cursor } = options;
  const limit = checkInteger('limit', options.limit ?? 100, 1, MOST_RUNS);
  const end = { time: until === undefined ? Number.MAX_SAFE_INTEGER : toTime('until', until), name: '', number: 0 };
  const filter = {
    queue: handler === undefined ? undefined : toQueue(handler),
    outcomes: [...new Set([outcome].flat())].map((each) => checkChoice('outcome', each, OUTCOMES)),
    from: from === undefined ? Number.MIN_SAFE_INTEGER : toTime('from', from),
    before: cursor === undefined || cursor === null ? end : readCursor(cursor),
  };
  const found = await store.findEntries(filter, limit + 1);
  const last = found.length > limit ? found[limit - 1] : undefined;
  return {
    runs: found
      .slice(0, limit)
      .map(({ name, queue, entry }) => ({ name, handler: queue || null, ...toHistoryEntry(name, entry) })),
    cursor: last ? `${last.time} ${last.number} ${last.name}` : null,
  };
}

function timeOf({ endTime, until, scheduledTime }: HistoryEntry<Instant>): number {
  return toTime('A time in before', endTime ?? until ?? scheduledTime);
}

/** The entries that are older than `before`, which may have been through JSON, or have been dropped since. */
export function entriesBefore(history: readonly HistoryEntry[], before: HistoryEntry<Instant>): HistoryEntry[] {
  if (!isRecord(before) || !('outcome' in before)) throw invalid('before', 'an entry from this history', before);
  const time = timeOf(before);
  const isSame = (entry: HistoryEntry): boolean =>
    entry.id === before.id && entry.outcome === before.outcome && timeOf(entry) === time;
  const place = history.findLastIndex(isSame);
  return place < 0 ? history.filter((entry) => timeOf(entry) < time) : history.slice(place + 1);
}
