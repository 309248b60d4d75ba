import { RunInterruptedError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { Attempt, type AttemptOwner, type AttemptResult } from '../../runs/attempt.js';
import { type Alarm, countDown } from '../../time/alarm.js';
import { type JobHandler, JobRunView } from '../handler.js';
import { callThrough, type Wrapped } from '../middleware.js';
import { cancelOvertakenRuns } from '../model/advance.js';
import type { Change } from '../model/change.js';
import { complete, suspend } from '../model/complete.js';
import { type Job, type OpenRun, runningWith } from '../model/job.js';
import { cancellation } from '../model/open-runs.js';
import type { Engine } from './engine.js';
import { runMembers } from './run-members.js';
import type { Activity } from './worker.js';
import type { WriteRequest } from './writer.js';

/** One attempt at a run in this process: it calls the handler, and then is the request that records the result. */
export class Execution implements AttemptOwner, Activity, Wrapped, WriteRequest {
  readonly token: number;
  readonly worker: string | null;
  /** Null for a group. */
  readonly handler: JobHandler | null;
  isStopping = false;
  /** Where it is among the worker's `executions`. */
  place = 0;
  endTime = 0;
  /** When it is to be warned of, if it is still going. */
  overrunsAt: number | null = null;
  /** For a group that cannot go on yet: until when. Null is until the member that it is at has been resumed. */
  waitsUntil: number | null | undefined;
  onRecorded: (() => void) | null = null;
  private readonly attempt: Attempt = new Attempt(this);
  /** As it was when the attempt began. */
  private readonly lastSuccessfulSlot: number | null;
  private keptView: JobRunView | null = null;
  private result: AttemptResult | null = null;
  /** Whether the store no longer had this attempt when its result came. */
  private isStale = false;
  private cancelTimer: Alarm | null = null;

  constructor(
    private readonly engine: Engine,
    /** The job as its claim wrote it. */
    readonly job: Job,
    readonly run: OpenRun,
    readonly group: Execution | null,
  ) {
    this.lastSuccessfulSlot = job.progress.position.lastSuccessfulSlot;
    this.token = run.token;
    this.worker = run.worker;
    this.handler = engine.registry.handlerFor(job);
  }

  get name(): string {
    return this.job.name;
  }

  /** What the handler and listeners are given. */
  get view(): JobRunView {
    const { job, run, attempt, engine, lastSuccessfulSlot } = this;
    return (this.keptView ??= new JobRunView(job, run, attempt, engine.worker.cleanUps, lastSuccessfulSlot));
  }

  get isGroup(): boolean {
    return this.handler === null;
  }

  /** A failure may rewrite the spec, and the copy in hand holds the `data` that the handler was free to change. */
  get expected(): Job | undefined {
    return this.hasSucceeded ? this.job : undefined;
  }

  get hasSucceeded(): boolean {
    return this.result?.outcome === 'succeeded';
  }

  get isOver(): boolean {
    return this.result !== null;
  }

  start(): void {
    const { engine, run } = this;
    if (run.attempts === 1) engine.reporter.runBegins(this);
    this.refresh(run);
    this.attempt.start(this.job.spec.rules.timeout, engine.timing);
  }

  call(): unknown {
    return this.isGroup ? runMembers(this.engine, this) : callThrough(this.engine.middleware, 0, this);
  }

  callHandler(): unknown {
    const { handler, view } = this;
    return typeof handler === 'function' ? handler(view) : handler?.execute(view);
  }

  report(error: Error): void {
    this.engine.reporter.error(error, this.name, this.view);
  }

  /** Heeds what the store now says of the run: that it is cancelled, or when it must make way. */
  refresh({ isCancelled, cancelAt }: Pick<OpenRun, 'isCancelled' | 'cancelAt'>): void {
    const { engine } = this;
    this.cancelTimer?.disarm();
    if (this.isOver) return;
    if (isCancelled) this.attempt.cancel(cancellation().error);
    else if (cancelAt !== undefined) {
      // The store has the last word, since the job may have been edited from another process.
      const ask = (): void => engine.results.send(this.name, cancelOvertakenRuns);
      this.cancelTimer = countDown(engine.timing, cancelAt - engine.now(), ask);
    }
  }

  interrupt(error: Error): void {
    if (!this.isOver) this.attempt.cutOff('interrupted', error);
  }

  attemptEnded(result: AttemptResult): void {
    this.cancelTimer?.disarm();
    this.result = result;
    this.endTime = this.engine.now();
    // Half of what a run holds while it waits to be recorded, which the collector would have to move.
    if (this.hasSucceeded && !this.engine.reporter.tellsOfSuccess) this.keptView = null;
    this.engine.worker.attemptEnded(this);
  }

  step(change: Change): void {
    const { waitsUntil, token, result } = this;
    this.isStale = !this.isOpenIn(change.job);
    if (waitsUntil !== undefined) suspend(change, token, waitsUntil);
    else if (result !== null) complete(change, token, result, this.endTime);
  }

  /** While its lease holds, nothing but its own result ends an attempt. */
  hasLanded(job: Job | null): boolean {
    return !this.isStale && !this.isOpenIn(job) && this.engine.store.hasLease(this.worker ?? '');
  }

  private isOpenIn(job: Job | null): boolean {
    return job !== null && runningWith(job, this.token) !== undefined;
  }

  settle(failure: { error: unknown } | null): void {
    const { reporter, store } = this.engine;
    if (failure) {
      reporter.storageFault(failure.error);
      if (!this.isGroup && this.result?.outcome !== 'interrupted') this.engine.worker.interrupted.push(this.name);
    } else if (this.isStale && !this.isGroup && !store.hasLease(this.worker ?? '')) {
      const message = `The lease on the run ${show(this.view.id)} was lost, so its result here is not recorded, and another process may run it again.`;
      this.report(new RunInterruptedError(message));
    }
    this.engine.worker.finished(this);
    this.onRecorded?.();
  }
}
