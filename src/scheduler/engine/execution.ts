import { PermanentError } from '../../errors/errors.js';
import { Attempt, type AttemptOwner, type AttemptResult } from '../../runs/attempt.js';
import { type Alarm, type AlarmSettings, countDown } from '../../time/alarm.js';
import { type JobHandler, JobRunView, type RunHost } from '../handler.js';
import { callThrough, type Middleware, type Wrapped } from '../middleware.js';
import type { Change } from '../model/change.js';
import type { Job, OpenRun } from '../model/job.js';
import { cancellation } from '../model/open-runs.js';
import { applySchema, type DataSchema } from '../schema.js';

/** Code of the user's that `stop` waits for. */
export interface Activity {
  readonly group: Activity | null;
  /** Whether it has itself called `stop`, which therefore cannot wait for it. */
  isStopping: boolean;
}

/** How an execution ended, which is what is to be put on record. */
export type Ending =
  | { readonly type: 'result'; readonly result: AttemptResult }
  /** The handler was never called. */
  | { readonly type: 'givenBack' }
  /** A group cannot go on until this time or, if that is null, until the member that it is at has been resumed. */
  | { readonly type: 'suspended'; readonly until: number | null };

/** What all the executions of one runner share. */
export interface ExecutionHost extends RunHost {
  /** For timeouts, and the other waits of a run. */
  readonly timing: AlarmSettings;
  readonly middleware: () => readonly Middleware[];
  readonly schemaOf: (handler: string) => DataSchema | null;
  readonly now: () => number;
  readonly runGroup: (group: Execution) => Promise<void>;
  /** The time has come at which the run was to make way for its next slot. */
  readonly cancelTimeCame: (execution: Execution) => void;
  readonly report: (error: Error, execution: Execution) => void;
  readonly ended: (execution: Execution, ending: Ending) => void;
}

/** One attempt at a run in this process, from its claim until it has ended. */
export class Execution implements AttemptOwner, Activity, Wrapped {
  /** The job as its claim wrote it. */
  readonly job: Job;
  readonly run: OpenRun;
  /** What the handler and listeners are given. */
  readonly view: JobRunView;
  ending: Ending | null = null;
  endTime = 0;
  hasBegun = false;
  isStopping = false;
  onRecorded: (() => void) | null = null;
  private readonly attempt: Attempt = new Attempt(this);
  private startTimer: Alarm | null = null;
  private cancelTimer: Alarm | null = null;

  /** @param handler - Null for a group. */
  constructor(
    private readonly host: ExecutionHost,
    readonly claim: Change,
    readonly handler: JobHandler | null,
    readonly group: Execution | null,
  ) {
    this.job = claim.job;
    this.run = claim.started as OpenRun;
    this.view = new JobRunView(this.job, this.run, this.attempt, host);
  }

  get name(): string {
    return this.job.name;
  }

  get isGroup(): boolean {
    return this.job.spec.declared.kind === 'group';
  }

  get isOver(): boolean {
    return this.ending !== null;
  }

  get outcome(): AttemptResult['outcome'] | null {
    return this.ending?.type === 'result' ? this.ending.result.outcome : null;
  }

  /** The limit that it runs under. A member runs under its group's. */
  get limitKey(): string | undefined {
    return (this.group ?? this).run.limitKey;
  }

  /** Under a rate, a run may be claimed a little before its time. */
  waitUntil(time: number, begin: () => void): void {
    this.startTimer = countDown(this.host.timing, time - this.host.now(), begin);
  }

  makeAttempt(timeout: number | null): void {
    this.attempt.start(timeout, this.host.timing);
  }

  call(): unknown {
    if (this.isGroup) return this.host.runGroup(this);
    const { handler, data } = this.view;
    const schema = handler === null ? null : this.host.schemaOf(handler);
    if (handler === null || schema === null) return callThrough(this.host.middleware(), 0, this);
    // Stored data does not mend itself, so another attempt would be in vain.
    return applySchema(schema, handler, data, PermanentError).then((output) => {
      Object.assign(this.view, { data: output });
      return this.isOver ? undefined : callThrough(this.host.middleware(), 0, this);
    });
  }

  callHandler(): unknown {
    const { handler, view } = this;
    return typeof handler === 'function' ? handler(view) : handler?.execute(view);
  }

  report(error: Error): void {
    this.host.report(error, this);
  }

  /** Heeds what the store now says of the run: that it is cancelled, or when it must make way. */
  refresh({ isCancelled, cancelAt }: Pick<OpenRun, 'isCancelled' | 'cancelAt'>): void {
    const { host } = this;
    this.cancelTimer?.disarm();
    if (this.isOver) return;
    if (isCancelled) this.attempt.cancel(cancellation().error);
    else if (cancelAt !== undefined)
      this.cancelTimer = countDown(host.timing, cancelAt - host.now(), () => host.cancelTimeCame(this));
  }

  interrupt(error: Error): void {
    if (!this.hasBegun) this.end({ type: 'givenBack' });
    else if (!this.isOver) this.attempt.cutOff('interrupted', error);
  }

  attemptEnded(result: AttemptResult): void {
    this.end({ type: 'result', result });
  }

  /** Only the first ending counts. */
  end(ending: Ending): void {
    if (this.isOver) return;
    this.startTimer?.disarm();
    this.cancelTimer?.disarm();
    this.ending = ending;
    this.endTime = this.host.now();
    this.host.ended(this, ending);
  }
}
