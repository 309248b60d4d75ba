// Takes an open run of a job or member one attempt further.
import { RunInterruptedError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import type { AttemptResult } from '../../runs/attempt.js';
import { recordEnd } from '../../runs/position.js';
import { retryDelay } from '../../runs/retry.js';
import { type JobHandler, type JobRun, runIdOf } from '../handler.js';
import { type ErrorData, type Outcome, type StoredEntry, toErrorData, toHistoryEntry } from '../records/history.js';
import type { OpenRun, Standing } from '../records/progress.js';
import { holdOn, rulesOf, type Spec } from '../records/spec.js';
import { Flight } from './flight.js';
import type { Ledger } from './ledger.js';
import type { Workshop } from './workshop.js';

/** A job or member, with a run that is open. */
export interface Runner {
  readonly spec: Spec;
  readonly standing: Standing;
  readonly run: OpenRun;
  readonly handler: JobHandler;
}

export function closeRun(
  ledger: Ledger,
  { spec, standing, run }: Omit<Runner, 'handler'>,
  outcome: Outcome,
  error: ErrorData | null,
): StoredEntry {
  const { trigger, slot, startTime, attempts } = run;
  const endTime = ledger.workshop.now();
  const entry = {
    id: runIdOf(spec.name, run),
    outcome,
    trigger,
    scheduledTime: slot,
    startTime,
    endTime,
    attempts,
    error,
  };
  standing.run = null;
  recordEnd(
    standing.position,
    trigger === 'runNow' ? null : slot,
    { error, outcome: error ? 'failed' : 'succeeded' },
    endTime,
  );
  ledger.record(spec, standing, entry);
  return entry;
}

async function tellHandler(workshop: Workshop, tell: () => unknown, view: JobRun): Promise<void> {
  try {
    await tell();
  } catch (error) {
    workshop.report(error, view.name, view);
  }
}

function end(
  ledger: Ledger,
  runner: Runner,
  view: JobRun,
  outcome: Outcome,
  failure: Pick<AttemptResult, 'error'> | null,
): Outcome {
  const { workshop } = ledger;
  const { handler } = runner;
  const entry = closeRun(ledger, runner, outcome, failure && toErrorData(failure.error));
  ledger.afterSave(() => {
    if (failure && typeof handler === 'object' && handler.error) {
      workshop.track(tellHandler(workshop, () => handler.error?.(failure.error, view), view));
      workshop.emit('error', failure.error, view, view.name);
    } else if (failure) workshop.report(failure.error, view.name, view);
    if (workshop.events.has('afterRun')) workshop.emit('afterRun', view, toHistoryEntry(entry));
  });
  return outcome;
}

/** The run is recorded, and then opened once more, so that a job which kills its process cannot do so for ever. */
function interrupt(ledger: Ledger, runner: Runner, view: JobRun, error: unknown): Outcome | null {
  const { spec, standing, run } = runner;
  end(ledger, runner, view, 'interrupted', { error });
  if (run.isRerun || spec.options.rerunInterrupted === false) return 'interrupted';
  standing.run = { ...run, attempts: 0, resumeAt: ledger.workshop.now(), failure: null, isRerun: true };
  return null;
}

/** Like a task's shutdown, a pause ends the retrying, and that of an interrupted run too. */
export function retryIsCalledOff(spec: Spec, run: OpenRun): boolean {
  const isWaiting = run.failure !== null || (run.isRerun && run.attempts === 0);
  return isWaiting && run.trigger === 'schedule' && holdOn(spec) !== null;
}

/** How the run ended, or null if it is still open. */
export async function advanceRun(ledger: Ledger, runner: Runner): Promise<Outcome | null> {
  const { workshop, seat } = ledger;
  const { spec, standing, run, handler } = runner;
  if (run.resumeAt === null) {
    const error = new RunInterruptedError(
      `The process running ${show(runIdOf(spec.name, run))} ended, or lost its lock, before the run did.`,
    );
    return interrupt(ledger, runner, new Flight(spec, run, standing.position.lastSuccessfulSlot, handler).view, error);
  }
  if (retryIsCalledOff(spec, run)) {
    standing.run = null;
    if (run.failure === null) return 'interrupted';
    const { lastError } = standing.position;
    return end(ledger, runner, new Flight(spec, run, standing.position.lastSuccessfulSlot, handler).view, run.failure, {
      error: Object.assign(new Error(), lastError),
    });
  }

  if (run.attempts++ === 0) standing.position.lastTriggerTime = run.startTime = workshop.now();
  run.resumeAt = run.failure = null;
  await ledger.save(workshop.now());
  // Another handler may have blocked the process since the save was made.
  if (seat.isLost) throw new RunInterruptedError(`The lock on ${show(spec.name)} was lost before its run began.`);
  ledger.mustLand = true;

  const flight = new Flight(spec, run, standing.position.lastSuccessfulSlot, handler);
  if (run.attempts === 1) workshop.emit('beforeRun', flight.view);
  const flying = flight.fly(workshop.limits.clock);
  workshop.watch(seat, flight);
  const failure = await flying;
  workshop.flights.delete(seat);
  if (failure.outcome === 'succeeded') return end(ledger, runner, flight.view, 'succeeded', null);
  if (failure.outcome === 'interrupted') return interrupt(ledger, runner, flight.view, failure.error);

  const outcome = failure.outcome === 'timedOut' ? 'timedOut' : 'failed';
  const delay = retryDelay(rulesOf(spec).retry, run.attempts, failure);
  if (delay === null) return end(ledger, runner, flight.view, outcome, failure);
  standing.position.lastError = toErrorData(failure.error);
  run.failure = outcome;
  run.resumeAt = workshop.now() + delay;
  return null;
}

/** Pauses the job, if it has `stopOnError` and this outcome is an error. */
export async function stopIfFailed(ledger: Ledger, spec: Spec, outcome: Outcome): Promise<void> {
  if (!rulesOf(spec).stopOnError || (outcome !== 'failed' && outcome !== 'timedOut') || ledger.seat.isLost) return;
  await ledger.insist(() => ledger.workshop.edit(spec, { type: 'pause', paused: true }));
}
