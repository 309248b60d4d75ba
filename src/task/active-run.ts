import type { Policy } from '../policies/interfaces.js';
import { Attempt, type AttemptOwner, type Failure } from '../runs/attempt.js';
import type { Lifecycle } from './lifecycle.js';
import type { Position } from '../runs/position.js';
import { retryDelay } from '../runs/retry.js';
import { type Run, RunView } from '../runs/run.js';

/** What a run needs of its task. It has the task's alarm to itself until it ends. */
export interface RunHost extends Lifecycle {
  readonly position: Position;
  call(run: Run): unknown;
  runEnded(run: Run, failure: Failure | null, endTime: number): void;
}

/** The attempts for one slot, with their timeouts and the waits between them. */
export class ActiveRun implements AttemptOwner {
  /** What the callback sees of the current attempt. */
  view: Run;
  /** Takes over when the run ends. */
  nextPolicy: Policy | null = null;
  private attempt: Attempt = new Attempt(this);
  private endTime = NaN;
  /** The failure being retried, during the wait. */
  private awaitingRetry: Failure | null = null;
  private mayRetry = true;

  constructor(
    private readonly host: RunHost,
    private readonly slot: number,
    missedCount: number,
  ) {
    this.view = new RunView(slot, 1, missedCount, host.settings.data, this.attempt);
  }

  start(): void {
    const { rules, clock } = this.host.settings;
    if (rules.timeout !== null) this.host.arm(clock.now() + rules.timeout);
    this.attempt.start();
  }

  ring(): void {
    // A timeout does not wait for readers: they freeze the task, not a callback that is running.
    if (this.awaitingRetry === null) this.attempt.timeOut(this.host.settings.rules.timeout ?? 0);
    else this.host.write(this, this.retry, null);
  }

  /** The attempt in flight becomes the last. If none is, the run ends now. */
  stopRetrying(): void {
    const failure = this.awaitingRetry;
    this.mayRetry = false;
    if (failure === null) return;
    this.awaitingRetry = null;
    this.host.disarm();
    this.host.runEnded(this.view, failure, this.host.settings.clock.now());
  }

  abort(reason: Error): void {
    this.attempt.abort(reason);
    this.stopRetrying();
  }

  call(): unknown {
    return this.host.call(this.view);
  }

  attemptEnded(failure: Failure | null): void {
    this.endTime = this.host.settings.clock.now();
    this.host.disarm();
    this.host.write(this, this.retryOrEnd, failure);
  }

  private retryOrEnd(failure: Failure | null): void {
    const { endTime } = this;
    const delay = failure && this.mayRetry ? retryDelay(this.host.settings.rules.retry, this.view.attempt) : null;
    if (failure === null || delay === null) {
      this.host.runEnded(this.view, failure, endTime);
      return;
    }
    this.awaitingRetry = failure;
    this.host.position.lastError = failure.error;
    this.host.arm(Math.min(endTime, this.host.settings.clock.now()) + delay);
  }

  private retry(): void {
    if (this.awaitingRetry === null || this.host.isStopping) return;
    const { attempt, missedCount, data } = this.view;
    this.awaitingRetry = null;
    this.attempt = new Attempt(this);
    this.view = new RunView(this.slot, attempt + 1, missedCount, data, this.attempt);
    this.start();
  }
}
