import { checkOptions, invalid } from '../errors/checks.js';
import { InvalidArgumentError, RunTimeoutError } from '../errors/errors.js';
import type { Policy } from '../policies/interfaces.js';
import type { MissedSlots } from '../task/events.js';
import { RUN_OPTION_NAMES, type RunOptions } from '../task/rules.js';
import type { Run } from '../task/run.js';
import { Task } from '../task/task.js';
import type { Clock } from '../time/clock.js';
import { type Duration, toDelay } from '../time/duration.js';
import { type Instant, type Period, toPeriod } from '../time/instant.js';
import { VirtualClock } from './virtual-clock.js';

export interface SimulateOptions extends RunOptions {
  /** When the task starts. */
  from: Instant;
  /** The last instant at which a run may start. */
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
  outcome: 'succeeded' | 'failed' | 'timedOut' | 'interrupted';
}

export interface Simulation {
  runs: SimulatedRun[];
  missed: MissedSlots[];
}

const OPTION_NAMES = [...RUN_OPTION_NAMES, 'from', 'until', 'runDuration', 'outages', 'data'];
const MAX_RUNS = 1_000_000;

function readOutages(outages: unknown): Period[] {
  if (!Array.isArray(outages)) throw invalid('outages', 'an array of { from, until }', outages);
  return outages.map((outage, index) => toPeriod(`outages[${index}]`, outage)).sort((a, b) => a.from - b.from);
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

/** Drives a real `Task` on a virtual clock, and gives each run and each stretch of missed slots. */
export async function simulate(policy: Policy, options: SimulateOptions): Promise<Simulation> {
  checkOptions('simulate', options, OPTION_NAMES);
  const { from, until, runDuration = 0, outages: givenOutages = [], ...taskOptions } = options;
  const period = toPeriod('simulate', { from, until });
  const outages = readOutages(givenOutages);
  const fixedDuration = typeof runDuration === 'function' ? 0 : toDelay('runDuration', runDuration);
  const clock = new VirtualClock(period.from);
  const result: Simulation = { runs: [], missed: [] };
  const faults: unknown[] = [];
  let attemptEnd = period.from;
  let isCutShort = false;

  function attempt(_: unknown, run: Run): Promise<void> | undefined {
    const given = typeof runDuration === 'function' ? runDuration(run) : fixedDuration;
    const now = clock.now();
    try {
      attemptEnd = given === fixedDuration ? now + fixedDuration : now + toDelay('runDuration', given);
    } catch (fault) {
      giveUp(fault);
    }
    const outage = outages.find((outage) => outage.from > now && outage.from < attemptEnd);
    isCutShort = outage !== undefined;
    attemptEnd = outage?.from ?? attemptEnd;
    return attemptEnd > now ? clock.sleep(attemptEnd - now) : undefined;
  }

  function record({ scheduledTime, attempt: attempts, missedCount }: Run, outcome: SimulatedRun['outcome']): void {
    const endTime = new Date(clock.now());
    result.runs.push({
      scheduledTime,
      startTime: task.lastTriggerTime ?? endTime,
      endTime,
      attempts,
      missedCount,
      outcome,
    });
    if (result.runs.length > MAX_RUNS)
      giveUp(new InvalidArgumentError('The simulation passed 1,000,000 runs. Choose a shorter period.'));
  }

  function giveUp(fault: unknown): void {
    faults.push(fault);
    task.dispose();
  }

  const task = new Task(attempt, policy, { ...taskOptions, clock: withOutages(clock, outages) });
  task.on('success', (run) => record(run, isCutShort ? 'interrupted' : 'succeeded'));
  task.on('error', (error, run) =>
    run ? record(run, error instanceof RunTimeoutError ? 'timedOut' : 'failed') : giveUp(error),
  );
  const stopListening = task.on('missed', (missed) => result.missed.push(missed));
  task.startup();
  await clock.advance(period.until - period.from);

  // Slots still owed at the end were held up by a run or an outage, and not by this shutdown.
  const reason = task.state === 'Executing' ? 'overlap' : 'late';
  stopListening();
  task.on('missed', (missed) => result.missed.push({ ...missed, reason }));
  task.shutdown();
  await clock.advance(Math.max(attemptEnd - clock.now(), 0));
  if (faults.length > 0) throw faults[0];
  return result;
}
