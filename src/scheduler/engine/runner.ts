import { RunInterruptedError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { StartContext } from '../../runs/context.js';
import { addTo } from '../../time/maps.js';
import type { Middleware } from '../middleware.js';
import type { Change, LimitPause } from '../model/change.js';
import { type Job, queueOf } from '../model/job.js';
import type { Registry } from '../registry.js';
import { type Activity, type Ending, Execution, type ExecutionHost } from './execution.js';
import { LimitPauses } from './limit-pauses.js';

export interface RunnerParts extends Pick<
  ExecutionHost,
  'timing' | 'logger' | 'now' | 'runGroup' | 'cancelTimeCame' | 'report'
> {
  readonly registry: Pick<Registry, 'handlers' | 'handlerFor' | 'hasCode' | 'rulesFor'>;
  /** Whether other processes are sure to take this worker for alive. */
  hasLease(worker: string | null): boolean;
  beginning(execution: Execution): void;
  /** The handler has been called, and has not ended at once. */
  began(execution: Execution): void;
  /** Puts the ending on record, and then calls `finished`. */
  ended(execution: Execution, ending: Ending, pause: LimitPause | null): void;
}

/** Makes the attempts that have been claimed, and keeps each in hand until its result is on record. It knows no store. */
export class Runner {
  /** Outermost first. It is replaced and never altered, so an attempt keeps the chain that it began with. */
  middleware: readonly Middleware[] = [];
  /** The async context of `start()`. */
  context: StartContext = new StartContext();
  /** By token. */
  executions = new Map<number, Execution>();
  /** How many places each queue has taken. One is free when its attempt has ended. A member runs in its group's. */
  readonly placesTaken = new Map<string, number>();
  /** These are held until the result is on record, so that results cannot pile up behind a slow store. */
  placesInAll = 0;
  /** What handlers have given to `run.waitUntil`. */
  readonly cleanUps = new Set<PromiseLike<unknown>>();
  /** The jobs whose runs a stop has aborted, or whose results it could not wait to have recorded. */
  readonly interrupted: string[] = [];
  attemptsBegun = 0;
  /** Whether a stop has run out of patience, so that nothing more is to be waited for. */
  isAbandoning = false;
  readonly host: ExecutionHost;
  private isStarted = false;
  private readonly errorHandlers = new Set<Activity>();
  private readonly current = new (process.getBuiltinModule('node:async_hooks').AsyncLocalStorage)<Activity>();
  private readonly waiters = new Set<() => void>();
  /** The tokens of runs that were cancelled while the answer to their claim was on its way. */
  private readonly cancelledEarly = new Set<number>();
  private readonly pauses = new LimitPauses();

  constructor(private readonly parts: RunnerParts) {
    const { timing, logger, now, runGroup, cancelTimeCame, report } = parts;
    this.host = {
      timing,
      logger,
      now,
      runGroup,
      cancelTimeCame,
      report,
      cleanUps: this.cleanUps,
      schemaOf: (handler) => parts.registry.handlers.get(handler)?.schema ?? null,
      middleware: () => this.middleware,
      ended: (execution, ending) => this.ended(execution, ending),
    };
  }

  get isEmpty(): boolean {
    return this.executions.size === 0;
  }

  /** A run that has been claimed ahead of its time under a rate does not count. */
  get hasAttemptsInFlight(): boolean {
    for (const { hasBegun, isOver } of this.executions.values()) if (hasBegun || isOver) return true;
    return !this.isAbandoning && this.errorHandlers.size > 0;
  }

  /** The run or error handler that the calling code is part of, if that is still going. */
  get caller(): Activity | undefined {
    const activity = this.current.getStore();
    if (activity instanceof Execution) return this.executions.has(activity.run.token) ? activity : undefined;
    return activity && this.errorHandlers.has(activity) ? activity : undefined;
  }

  start(): void {
    this.isStarted = true;
  }

  /** Begins no more runs. A group that has begun goes on through its members. */
  stop(): void {
    this.isStarted = false;
    for (const execution of this.executions.values()) if (!execution.hasBegun) execution.end({ type: 'givenBack' });
  }

  /** Makes the attempt that a change has started. */
  run(claim: Change, group: Execution | null = null): Execution {
    const execution = new Execution(this.host, claim, this.parts.registry.handlerFor(claim.job), group);
    const { token } = execution.run;
    this.executions.set(token, execution);
    if (group === null) {
      addTo(this.placesTaken, queueOf(execution.job), 1);
      this.placesInAll++;
    }
    execution.refresh(this.cancelledEarly.delete(token) ? { isCancelled: true } : execution.run);
    const startAt = claim.startWindow?.from ?? -Infinity;
    if (this.isStarted && startAt > this.parts.now()) execution.waitUntil(startAt, () => this.begin(execution));
    else this.begin(execution);
    return execution;
  }

  private begin(execution: Execution): void {
    const { parts } = this;
    if (!this.mayBegin(execution)) {
      execution.end({ type: 'givenBack' });
      return;
    }
    const { timeout } = parts.registry.rulesFor(execution.job);
    this.context.run(() =>
      this.current.run(execution, () => {
        execution.hasBegun = true;
        if (!execution.isGroup) this.attemptsBegun++;
        parts.beginning(execution);
        execution.makeAttempt(timeout);
      }),
    );
    if (!execution.isOver) parts.began(execution);
  }

  /** Since the claim, an earlier handler may have stopped the scheduler, blocked the process or taken this code away. */
  private mayBegin({ job, run, group, claim, limitKey }: Execution): boolean {
    const isWanted = group ? !group.isOver : this.isStarted;
    if (!isWanted || !this.parts.hasLease(run.worker) || !this.parts.registry.hasCode(job)) return false;
    if (group !== null || limitKey === undefined) return true;
    const now = this.parts.now();
    return now <= (claim.startWindow?.until ?? now) && this.pauses.of(limitKey, now) === null;
  }

  private ended(execution: Execution, ending: Ending): void {
    if (execution.group === null) addTo(this.placesTaken, queueOf(execution.job), -1);
    this.parts.ended(execution, ending, this.pauses.after(execution, ending));
  }

  /** The execution's ending is on record, or never will be. */
  finished(execution: Execution): void {
    this.executions.delete(execution.run.token);
    // A Map that has been busy holds on to what was deleted from it, jobs' data and all, until a full collection.
    if (this.isEmpty) this.executions = new Map();
    if (execution.group === null) this.placesInAll--;
    this.activityEnded();
    execution.onRecorded?.();
  }

  /** Calls a handler's `error` method, and has `stop` wait for it. The work does not reject. */
  track(work: () => Promise<void>): void {
    const activity = { group: null, isStopping: false };
    this.errorHandlers.add(activity);
    void this.context
      .run(() => this.current.run(activity, work))
      .then(() => {
        this.errorHandlers.delete(activity);
        this.activityEnded();
      });
  }

  /** Tells the runs in hand of what has been written about them. */
  refresh({ progress }: Job, worker: string | null): void {
    for (const run of progress.runs) {
      if (run.state !== 'running' || run.worker !== worker) continue;
      const execution = this.executions.get(run.token);
      if (execution) execution.refresh(run);
      else if (run.isCancelled) this.cancelledEarly.add(run.token);
    }
  }

  /** Aborts the run, and gives the error that it was aborted with. */
  interrupt(execution: Execution, cause: string): RunInterruptedError {
    const error = new RunInterruptedError(`The run ${show(execution.view.id)} was aborted: ${cause}.`);
    execution.interrupt(error);
    return error;
  }

  interruptAll(cause: string): void {
    for (const execution of this.executions.values()) this.interrupt(execution, cause);
  }

  /** Aborts the runs that `idle(caller)` waits for. */
  abandon(caller?: Activity): void {
    const going = [...this.executions.values()].filter(({ isOver, isStopping }) => !isOver && !(caller && isStopping));
    this.isAbandoning = true;
    for (const execution of going) this.interrupt(execution, 'the scheduler was stopped and could wait no longer');
    for (const { isGroup, name } of going) if (!isGroup) this.interrupted.push(name);
    this.activityEnded();
  }

  /** Resolves when nothing is in hand or, for a caller that is itself in hand, nothing but such callers. */
  idle(caller?: Activity): Promise<void> {
    const hasAwaited = (activities: Iterable<Activity>): boolean => {
      for (const { isStopping } of activities) if (!caller || !isStopping) return true;
      return false;
    };
    const isIdle = (): boolean =>
      (caller ? !hasAwaited(this.executions.values()) : this.isEmpty) &&
      (this.isAbandoning || !hasAwaited(this.errorHandlers));
    return new Promise((resolve) => {
      const check = (): void => {
        if (isIdle() && this.waiters.delete(check)) resolve();
      };
      this.waiters.add(check);
      this.activityEnded();
    });
  }

  /** Resolves when the next run or error handler has ended. */
  nextEnd(): Promise<void> {
    return new Promise((resolve) => {
      const waiter = (): void => {
        this.waiters.delete(waiter);
        resolve();
      };
      this.waiters.add(waiter);
    });
  }

  private activityEnded(): void {
    // Tracking async context slows every promise in the process.
    if (this.executions.size + this.errorHandlers.size === 0) this.current.disable();
    for (const check of this.waiters) check();
  }
}
