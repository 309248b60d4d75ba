import type { Alarm } from './alarm.js';
import { Attempt, type Failure } from './attempt.js';
import type { Settings } from './options.js';
import { retryDelay } from './retry.js';
import { type Run, RunView } from './run.js';

/** What a run needs of its task. It has the task's alarm to itself until it ends. */
export interface RunHost extends Alarm<Settings> {
  /** Whether a shutdown has been called for and is waiting for the lock. */
  readonly isStopping: boolean;
  write(step: () => void): void;
  call(run: Run): unknown;
  attemptFailed(failure: Failure): void;
  runEnded(run: Run, failure: Failure | null, endTime: number): void;
}

/** The attempts for one slot, with their timeouts and the waits between them. */
export class ActiveRun {
  /** What the callback sees of the current attempt. */
  view: Run;
  private attempt = this.newAttempt();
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
    this.attempt.start(() => this.host.call(this.view));
  }

  ring(): void {
    // A timeout does not wait for readers: they freeze the task, not a callback that is running.
    if (this.awaitingRetry === null) this.attempt.timeOut(this.host.settings.rules.timeout ?? 0);
    else this.host.write(() => this.retry());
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

  private newAttempt(): Attempt {
    return new Attempt((failure) => {
      const endTime = this.host.settings.clock.now();
      this.host.disarm();
      this.host.write(() => this.attemptEnded(failure, endTime));
    });
  }

  private attemptEnded(failure: Failure | null, endTime: number): void {
    const delay = failure && this.mayRetry ? retryDelay(this.host.settings.rules.retry, this.view.attempt) : null;
    if (failure === null || delay === null) {
      this.host.runEnded(this.view, failure, endTime);
      return;
    }
    this.awaitingRetry = failure;
    this.host.attemptFailed(failure);
    this.host.arm(Math.min(endTime, this.host.settings.clock.now()) + delay);
  }

  private retry(): void {
    if (this.awaitingRetry === null || this.host.isStopping) return;
    const { attempt, missedCount, data } = this.view;
    this.awaitingRetry = null;
    this.attempt = this.newAttempt();
    this.view = new RunView(this.slot, attempt + 1, missedCount, data, this.attempt);
    this.start();
  }
}
