import { checkOptions, invalid } from '../errors/checks.js';
import { InvalidArgumentError, PolicyExhaustedError, RunTimeoutError } from '../errors/errors.js';
import { checkPolicy } from '../policies/ask.js';
import { between } from '../policies/combinators/between.js';
import type { ITriggerPolicy, Policy } from '../policies/interfaces.js';
import { Jitter } from '../policies/combinators/jitter.js';
import { namedZoneOf } from '../policies/named-zone.js';
import type { MissedSlots } from '../runs/missed.js';
import { RUN_OPTION_NAMES, type RunOptions } from '../runs/rules.js';
import type { Run } from '../runs/run.js';
import { Task } from '../task/task.js';
import type { Clock } from '../time/clock.js';
import { type Duration, toDelay } from '../time/duration.js';
import type { Instant, Period } from '../time/instant.js';
import { type LocalZone, toPeriod } from '../time/local-time.js';
import { DAY } from '../time/units.js';
import { VirtualClock } from './virtual-clock.js';

export interface SimulateOptions extends RunOptions {
  /** When the task starts. */
  from: Instant;
  /** The last instant that counts as a slot. What happens to each slot is followed to its end. */
  until: Instant;
  /** How long each attempt takes. A function may also throw, to fail the attempt at once. Default: no time. */
  runDuration?: Duration | ((run: Run) => Duration);
  /** When the process is down. It keeps its place, and comes back at `until`. */
  outages?: readonly { from: Instant; until: Instant }[];
  /** Reaches `runDuration` as `run.data`. */
  data?: unknown;
}

export interface SimulatedRun {
  scheduledTime: Date;
  startTime: Date;
  endTime: Date;
  attempts: number;
  /** How many slots were dropped since the run before. */
  missedCount: number;
  /** `interrupted` means that an outage cut it short. */
  outcome: 'succeeded' | 'failed' | 'timedOut' | 'cancelled' | 'interrupted';
  /** What the last attempt threw, or null. */
  error: unknown;
}

export interface Simulation {
  runs: SimulatedRun[];
  missed: MissedSlots[];
}

const OPTION_NAMES = [...RUN_OPTION_NAMES, 'from', 'until', 'runDuration', 'outages', 'data'];
const MAX_RUNS = 1_000_000;

function readOutages(outages: unknown, zone: LocalZone): Period[] {
  if (!Array.isArray(outages)) throw invalid('outages', 'an array of { from, until }', outages);
  return outages.map((outage, index) => toPeriod(`outages[${index}]`, outage, zone)).sort((a, b) => a.from - b.from);
}

/** A clock whose timers, if they fall due in an outage, fire at its end. */
function withOutages(clock: VirtualClock, outages: readonly Period[]): Clock {
  return {
    now: () => clock.now(),
    setTimeout(callback, delay) {
      let due = clock.now() + delay;
      for (const { from, until } of outages) if (due >= from && due < until) due = until;
      return clock.setTimeout(callback, due - clock.now());
    },
    clearTimeout: (handle) => clock.clearTimeout(handle),
  };
}

function cutOff(policy: Policy, until: number): Policy {
  if (policy instanceof Jitter && policy.schedule) return policy.around(between(policy.schedule, { until }));
  return between(policy as ITriggerPolicy, { until });
}

/** Drives a real `Task` on a virtual clock, and gives each run and each stretch of missed slots. */
export async function simulate(policy: Policy, options: SimulateOptions): Promise<Simulation> {
  checkPolicy('The first argument of simulate', policy);
  checkOptions('simulate', options, OPTION_NAMES);
  const { from, until, runDuration = 0, outages: givenOutages = [], ...taskOptions } = options;
  const zone: LocalZone = () => namedZoneOf(policy);
  const period = toPeriod('simulate', { from, until }, zone);
  const outages = readOutages(givenOutages, zone);
  const fixedDuration = typeof runDuration === 'function' ? 0 : toDelay('runDuration', runDuration);
  const clock = new VirtualClock(period.from);
  const result: Simulation = { runs: [], missed: [] };
  const faults: unknown[] = [];
  let isCutShort = false;

  function attempt(_: unknown, run: Run): Promise<void> | undefined {
    const given = typeof runDuration === 'function' ? runDuration(run) : fixedDuration;
    const now = clock.now();
    let attemptEnd = now;
    try {
      attemptEnd = now + toDelay('runDuration', given);
    } catch (fault) {
      giveUp(fault);
    }
    const outage = outages.find((outage) => outage.from > now && outage.from < attemptEnd);
    isCutShort = outage !== undefined;
    attemptEnd = outage?.from ?? attemptEnd;
    if (attemptEnd <= now) return undefined;
    // A simulated callback heeds its signal.
    return new Promise((resolve) => {
      clock.setTimeout(resolve, attemptEnd - now);
      if (options.overlap === 'cancel') run.signal.addEventListener('abort', () => resolve());
    });
  }

  function record(
    { scheduledTime, attempt: attempts, missedCount }: Run,
    outcome: SimulatedRun['outcome'],
    error: unknown,
  ): void {
    const endTime = new Date(clock.now());
    result.runs.push({
      scheduledTime,
      startTime: task.lastTriggerTime ?? endTime,
      endTime,
      attempts,
      missedCount,
      outcome,
      error,
    });
    if (result.runs.length > MAX_RUNS)
      giveUp(new InvalidArgumentError('The simulation passed 1,000,000 runs. Choose a shorter period.'));
  }

  function giveUp(fault: unknown): void {
    faults.push(fault);
    task.dispose();
  }

  const task = new Task(attempt, cutOff(policy, period.until), { ...taskOptions, clock: withOutages(clock, outages) });
  task.on('success', (run) => record(run, isCutShort ? 'interrupted' : 'succeeded', null));
  task.on('cancel', (run) => record(run, 'cancelled', null));
  task.on('error', (error, run) =>
    run ? record(run, error instanceof RunTimeoutError ? 'timedOut' : 'failed', error) : giveUp(error),
  );
  task.on('missed', (missed) => result.missed.push(missed));
  try {
    task.startup();
  } catch (error) {
    if (!(error instanceof PolicyExhaustedError)) throw error;
  }
  if (task.state === 'Scheduling' && task.nextTriggerTime === null) {
    giveUp(
      new InvalidArgumentError('simulate needs a synchronous policy: virtual time cannot wait for a real answer.'),
    );
  }
  while (task.state === 'Scheduling' || task.state === 'Executing')
    await clock.advance(Math.max(period.until - clock.now(), DAY));
  if (faults.length > 0) throw faults[0];
  return result;
}
