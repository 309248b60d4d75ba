import { RunInterruptedError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { CRASHES_BEFORE_ALONE } from '../model/advance.js';
import type { Change } from '../model/change.js';
import { release } from '../model/complete.js';
import type { Job, OpenRun } from '../model/job.js';
import type { Engine } from './engine.js';
import { Execution } from './execution.js';
import { Executions } from './executions.js';

/** Code of the user's that `stop` waits for. */
export interface Activity {
  readonly group: Activity | null;
  /** Whether it has itself called `stop`, which therefore cannot wait for it. */
  isStopping: boolean;
}

/** The runs that this process has in hand: from their claim until their result is on record. */
export class Worker {
  readonly executions = new Executions();
  private readonly errorHandlers = new Set<Activity>();
  private readonly current = new (process.getBuiltinModule('node:async_hooks').AsyncLocalStorage)<Activity>();
  private readonly waiters = new Set<() => void>();
  /** The tokens of runs that were cancelled while the answer to their claim was on its way. */
  private readonly cancelledEarly = new Set<number>();
  private placesTaken = 0;
  /** How many of those are for attempts that have ended, and are not yet on record. */
  private placesEnding = 0;
  private alone: Execution | null = null;
  /** Whether a stop has run out of patience, so that nothing more is to be started or waited for. */
  isAbandoning = false;
  /** The jobs whose runs a stop has aborted, or whose results it could not wait to have recorded. */
  readonly interrupted: string[] = [];
  /** What handlers have given to `run.waitUntil`. */
  readonly cleanUps = new Set<PromiseLike<unknown>>();

  constructor(private readonly engine: Engine) {}

  /** How many more runs `concurrency` allows. */
  get room(): number {
    return this.engine.settings.concurrency - this.placesTaken;
  }

  /** The places that will be free once results are on record. It has a bound, since writing them may keep failing. */
  get roomToCome(): number {
    return Math.min(this.placesEnding, this.engine.settings.concurrency);
  }

  get isEmpty(): boolean {
    return this.executions.size === 0;
  }

  get isRunningAlone(): boolean {
    return this.alone !== null;
  }

  /** The run or error handler that the calling code is part of, if that is still going. */
  get caller(): Activity | undefined {
    const activity = this.current.getStore();
    const isGoing =
      activity instanceof Execution ? this.executions.has(activity) : activity && this.errorHandlers.has(activity);
    return isGoing ? activity : undefined;
  }

  /** Makes the attempt that a change has started. A member's takes the place of its group. */
  start(change: Change, group: Execution | null = null): Execution | null {
    const { engine } = this;
    const run = change.started as OpenRun;
    if (this.cancelledEarly.size > 0 && this.cancelledEarly.delete(run.token)) run.isCancelled = true;
    // An earlier handler of the batch may have stopped the scheduler, or blocked the process for longer than its lease.
    const mayStart = (group ? !group.isOver : engine.isStarted) && engine.store.hasLease(run.worker ?? '');
    const execution = new Execution(engine, change.job, run, group);
    // Or it may have taken this job's code away.
    if (!mayStart || (execution.handler === null && !engine.registry.hasCode(change.job))) {
      engine.results.send(change.job.name, (again) => release(again, run.token));
      return null;
    }
    this.executions.add(execution);
    if (group === null) this.placesTaken++;
    if (group === null && (run.crashes ?? 0) >= CRASHES_BEFORE_ALONE) this.alone = execution;
    engine.context.run(() => this.current.run(execution, () => execution.start()));
    if (!execution.isOver) engine.overruns.watch(execution);
    return execution;
  }

  attemptEnded(execution: Execution): void {
    if (execution.group === null) this.placesEnding++;
    this.engine.results.submit(execution);
  }

  finished(execution: Execution): void {
    this.executions.delete(execution);
    if (execution.group === null) {
      this.placesTaken--;
      this.placesEnding--;
    }
    if (execution === this.alone) this.alone = null;
    this.engine.overruns.ended(execution);
    this.engine.dispatcher.roomMade();
    this.activityEnded();
  }

  /** Has `stop` wait for a handler's `error` method. The work does not reject. */
  track(work: () => Promise<void>): void {
    const activity = { group: null, isStopping: false };
    this.errorHandlers.add(activity);
    void this.current.run(activity, work).then(() => {
      this.errorHandlers.delete(activity);
      this.activityEnded();
    });
  }

  /** Tells the runs in hand of what has been written about them. */
  refresh({ progress }: Job): void {
    for (const run of progress.runs) {
      if (run.state !== 'running' || run.worker !== this.engine.store.worker) continue;
      const execution = this.executions.get(run.token);
      if (execution) execution.refresh(run);
      else if (run.isCancelled) this.cancelledEarly.add(run.token);
    }
  }

  /** @param worker - Null for every worker that this process has been. */
  loseLease(worker: string | null): void {
    for (const execution of this.executions.all())
      if (execution.worker === (worker ?? execution.worker))
        this.interrupt(execution, 'its lease was lost, so another process may run it again');
    this.engine.rescuer.lookForAbandoned();
  }

  /** Aborts the runs that `idle(caller)` waits for. */
  abandon(caller?: Activity): void {
    const going = this.executions.all().filter(({ isOver, isStopping }) => !isOver && !(caller && isStopping));
    this.isAbandoning = true;
    for (const execution of going) this.interrupt(execution, 'the scheduler was stopped and could wait no longer');
    for (const { isGroup, name } of going) if (!isGroup) this.interrupted.push(name);
    this.activityEnded();
  }

  /** Resolves when nothing is in hand or, for a caller that is itself in hand, nothing but such callers. */
  idle(caller?: Activity): Promise<void> {
    const isAwaited = ({ isStopping }: Activity): boolean => !caller || !isStopping;
    const isIdle = (): boolean => {
      if (caller ? this.executions.some(isAwaited) : !this.isEmpty) return false;
      if (!this.isAbandoning) for (const activity of this.errorHandlers) if (isAwaited(activity)) return false;
      return true;
    };
    return new Promise((resolve) => {
      const check = (): void => {
        if (isIdle() && this.waiters.delete(check)) resolve();
      };
      this.waiters.add(check);
      this.activityEnded();
    });
  }

  /** Aborts the run, and gives the error that it was aborted with. */
  interrupt(execution: Execution, cause: string): RunInterruptedError {
    const error = new RunInterruptedError(`The run ${show(execution.view.id)} was aborted: ${cause}.`);
    execution.interrupt(error);
    return error;
  }

  private activityEnded(): void {
    // Tracking async context slows every promise in the process.
    if (this.executions.size + this.errorHandlers.size === 0) this.current.disable();
    if (this.waiters.size > 0) for (const check of this.waiters) check();
  }
}
