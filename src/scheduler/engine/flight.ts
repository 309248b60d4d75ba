import { Attempt, type AttemptOwner, type Failure } from '../../runs/attempt.js';
import type { Clock } from '../../time/clock.js';
import { type JobHandler, type JobRun, JobRunView } from '../handler.js';
import type { OpenRun } from '../records/progress.js';
import { rulesOf, type Spec } from '../records/spec.js';
import { Deadline } from './deadline.js';

/** One attempt of a job's handler, under its timeout. */
export class Flight implements AttemptOwner {
  private readonly attempt: Attempt = new Attempt(this);
  readonly view: JobRun;
  wasCancelled = false;
  private deadline: Deadline | null = null;
  private resolve: ((failure: Failure | null) => void) | null = null;

  constructor(
    private readonly spec: Spec,
    run: OpenRun,
    private readonly handler: JobHandler,
  ) {
    this.view = new JobRunView(spec, run, this.attempt);
  }

  fly(clock: Clock): Promise<Failure | null> {
    return new Promise((resolve) => {
      const { timeout } = rulesOf(this.spec);
      this.resolve = resolve;
      if (timeout !== null) this.deadline = new Deadline(clock, timeout, () => this.attempt.timeOut(timeout));
      this.attempt.start();
    });
  }

  /** Aborts the signal and ends the attempt now, whatever the handler goes on to do. */
  cancel(reason: Error): void {
    this.wasCancelled = true;
    this.attempt.fail(reason, false);
  }

  call(): unknown {
    const { handler, view } = this;
    return typeof handler === 'function' ? handler(view) : handler.execute(view);
  }

  attemptEnded(failure: Failure | null): void {
    this.deadline?.disarm();
    this.resolve?.(failure);
  }
}
