import { RunCancelledError } from '../errors/errors.js';
import type { Answer } from '../policies/ask.js';
import type { Policy } from '../policies/interfaces.js';
import { Attempt, type AttemptOwner, type AttemptResult } from '../runs/attempt.js';
import type { Position } from '../runs/position.js';
import { isRateLimited, retryDelay } from '../runs/retry.js';
import { type Run, type RunFacts, RunView } from '../runs/run.js';
import { type Alarm, countDown } from '../time/alarm.js';
import type { Settings } from './options.js';

/** What a run needs of its task. */
export interface RunOwner {
  readonly settings: Settings;
  readonly position: Position;
  readonly isStopping: boolean;
  call(run: Run): unknown;
  write(step: () => void): void;
  writeInContext(step: () => void): void;
  retrying(run: Run, error: unknown, delay: number): void;
  runEnded(run: ActiveRun, result: AttemptResult, endTime: number): void;
}

/** The attempts for one slot, and the waits between them. */
export class ActiveRun implements AttemptOwner, RunFacts {
  attempts = 1;
  readonly missedCount: number;
  /** What the callback sees of the current attempt. */
  view: Run;
  /** Takes over when the run ends. */
  nextPolicy: Policy | null = null;
  /** When it must make way for the next slot, under `overlap: 'cancel'`. */
  cancelAt: number | null = null;
  private attempt: Attempt = new Attempt(this);
  private retryWait: { readonly failure: AttemptResult; readonly timer: Alarm } | null = null;
  private mayRetry = true;

  constructor(
    private readonly task: RunOwner,
    readonly slot: number,
    /** The schedule's slot after this one, if that is known. */
    readonly following: Answer | undefined,
  ) {
    this.missedCount = task.position.missedCount;
    this.view = this.newView();
  }

  start(): void {
    const { settings } = this.task;
    this.attempt.start(settings.rules.timeout, settings);
  }

  /** The attempt in flight becomes the last. If the run is waiting to retry, it ends now. */
  stopRetrying(result = this.retryWait?.failure): void {
    this.mayRetry = false;
    if (this.retryWait === null || result === undefined) return;
    this.retryWait.timer.disarm();
    this.retryWait = null;
    this.task.runEnded(this, result, this.task.settings.clock.now());
  }

  abort(reason: Error): void {
    this.attempt.abort(reason);
    this.stopRetrying();
  }

  /** Like a timeout, the abort does not wait for readers: they freeze the task, not a callback that is running. */
  cancel(): void {
    const reason = new RunCancelledError('The run was cancelled, because its next slot has come.');
    this.attempt.cancel(reason);
    this.task.write(() => {
      // A retry that was waiting for the same readers has begun since.
      this.attempt.cancel(reason);
      this.stopRetrying({ outcome: 'cancelled', error: reason });
    });
  }

  call(): unknown {
    return this.task.call(this.view);
  }

  attemptEnded(result: AttemptResult): void {
    const endTime = this.task.settings.clock.now();
    this.task.write(() => this.retryOrEnd(result, endTime));
  }

  private retryOrEnd(result: AttemptResult, endTime: number): void {
    const { task } = this;
    const delay = this.mayRetry ? retryDelay(task.settings.rules.retry, this.attempts, result) : null;
    if (delay === null) task.runEnded(this, result, endTime);
    else this.waitToRetry(result, delay, endTime);
  }

  private waitToRetry(failure: AttemptResult, delay: number, endTime: number): void {
    const { task } = this;
    // Time spent waiting for readers counts toward the delay.
    const left = delay - Math.max(task.settings.clock.now() - endTime, 0);
    const timer = countDown(task.settings, left, () => task.writeInContext(() => this.retry()));
    this.retryWait = { failure, timer };
    if (!task.isStopping) task.retrying(this.view, failure.error, delay);
  }

  private retry(): void {
    if (this.retryWait === null || this.task.isStopping) return;
    // After the machine has slept, this timer can ring before the one for the next slot.
    if (this.cancelAt !== null && this.cancelAt <= this.task.settings.clock.now()) {
      this.cancel();
      return;
    }
    if (!isRateLimited(this.retryWait.failure)) this.attempts++;
    this.retryWait = null;
    this.attempt = new Attempt(this);
    this.view = this.newView();
    this.start();
  }

  private newView(): Run {
    const { position, settings } = this.task;
    return new RunView(this, position.lastSuccessfulSlot, settings.data, this.attempt);
  }
}
