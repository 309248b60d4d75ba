import { checkOptions, invalid } from '../../errors/checks.js';
import { InvalidArgumentError } from '../../errors/errors.js';
import { type Duration, toInterval } from '../../time/duration.js';
import { type Instant, toTime } from '../../time/instant.js';
import { entryOf } from '../../time/maps.js';
import { DAY } from '../../time/units.js';
import type { Tallier } from '../engine/tallier.js';
import type { Outcome } from '../model/history.js';
import { startOfStep, TALLY_STEP } from '../model/tallies.js';

export interface StatsOptions {
  /** It is taken back to the start of its step. Default: a day before `until`. */
  from?: Instant;
  /** Default: now. */
  until?: Instant;
  /** A multiple of 10 minutes. Steps count from midnight UTC. Default: 10 minutes. */
  step?: Duration;
}

/** The runs of one handler that ended in one step. */
export interface StatsRow {
  /** When the step begins. */
  time: Date;
  /** Null for the jobs that were made with `add`. */
  handler: string | null;
  /** How many runs had each outcome, and how many slots were missed. */
  counts: Record<Outcome, number>;
  /** The total of those runs, in milliseconds. */
  duration: number;
}

/** @internal */
export async function readStats(
  tallier: Pick<Tallier, 'read'>,
  now: number,
  options: StatsOptions,
): Promise<StatsRow[]> {
  checkOptions('stats', options, ['from', 'until', 'step']);
  const step = toInterval('step', options.step ?? TALLY_STEP);
  if (step % TALLY_STEP !== 0) throw invalid('step', 'a multiple of 10 minutes', options.step);
  const until = options.until === undefined ? Math.floor(now) + 1 : toTime('until', options.until);
  const from = options.from === undefined ? until - DAY : toTime('from', options.from);
  if (from > until) throw new InvalidArgumentError('stats needs a from that is no later than its until.');

  const rows = new Map<string, StatsRow>();
  for (const tally of await tallier.read(startOfStep(from, step), until)) {
    const time = startOfStep(tally.step, step);
    const row = entryOf(rows, `${time} ${tally.queue}`, () => ({
      time: new Date(time),
      handler: tally.queue || null,
      counts: { succeeded: 0, failed: 0, timedOut: 0, cancelled: 0, interrupted: 0, missed: 0 },
      duration: 0,
    }));
    row.counts[tally.outcome] += tally.count;
    row.duration += tally.duration;
  }
  return [...rows.values()].sort((a, b) => +a.time - +b.time || ((a.handler ?? '') < (b.handler ?? '') ? -1 : 1));
}
