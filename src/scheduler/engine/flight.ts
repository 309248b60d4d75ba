import { Attempt, type AttemptOwner, type AttemptResult } from '../../runs/attempt.js';
import type { Clock } from '../../time/clock.js';
import { type JobHandler, type JobRun, JobRunView } from '../handler.js';
import type { OpenRun } from '../records/progress.js';
import { rulesOf, type Spec } from '../records/spec.js';

/** One attempt of a job's handler, under its timeout. */
export class Flight implements AttemptOwner {
  private readonly attempt: Attempt = new Attempt(this);
  readonly view: JobRun;
  private resolve: ((result: AttemptResult) => void) | null = null;

  constructor(
    private readonly spec: Spec,
    run: OpenRun,
    lastSuccessfulSlot: number | null,
    private readonly handler: JobHandler,
  ) {
    this.view = new JobRunView(spec, run, lastSuccessfulSlot, this.attempt);
  }

  fly(clock: Clock): Promise<AttemptResult> {
    return new Promise((resolve) => {
      const { timeout } = rulesOf(this.spec);
      this.resolve = resolve;
      this.attempt.start(timeout, { clock, unref: false });
    });
  }

  /** Aborts the signal and ends the attempt now, whatever the handler goes on to do. */
  cancel(reason: Error): void {
    this.attempt.cutOff('interrupted', reason);
  }

  call(): unknown {
    const { handler, view } = this;
    return typeof handler === 'function' ? handler(view) : handler.execute(view);
  }

  attemptEnded(result: AttemptResult): void {
    this.resolve?.(result);
  }
}
