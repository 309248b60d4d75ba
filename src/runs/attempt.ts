import { isGenerator, isThenable } from '../errors/checks.js';
import { InvalidArgumentError, RunTimeoutError } from '../errors/errors.js';
import { type Alarm, type AlarmSettings, countDown } from '../time/alarm.js';
import { formatDuration } from '../time/duration.js';

/** How an attempt or a run ended. Only a job's can be `interrupted`. */
export type RunOutcome = 'succeeded' | 'failed' | 'timedOut' | 'cancelled' | 'interrupted';

export interface AttemptResult {
  readonly outcome: RunOutcome;
  /** What was thrown, or why the attempt was aborted. Null after a success. */
  readonly error: unknown;
}

export const SUCCESS: AttemptResult = { outcome: 'succeeded', error: null };

export function isFailure(outcome: RunOutcome): boolean {
  return outcome === 'failed' || outcome === 'timedOut';
}

export function refuseGenerator(returned: unknown): void {
  if (isGenerator(returned))
    throw new InvalidArgumentError('The callback returned a generator, whose body has not run. Use async and await.');
}

export interface AttemptOwner {
  call(): unknown;
  attemptEnded(result: AttemptResult): void;
}

/** One call of a callback. It ends once, with whichever comes first of a result and its timeout. */
export class Attempt {
  private controller: AbortController | null = null;
  private timer: Alarm | null = null;
  private cancellation: AttemptResult | null = null;

  constructor(private owner: AttemptOwner | null) {}

  /** Made on first use: most callbacks never look, and a controller costs more than the rest of a run. */
  get signal(): AbortSignal {
    return (this.controller ??= new AbortController()).signal;
  }

  start(timeout: number | null, timing: AlarmSettings): void {
    if (timeout !== null && this.owner !== null) this.limitTo(timeout, timing);
    let result = SUCCESS;
    try {
      const returned = this.owner?.call();
      if (isThenable(returned)) {
        this.endWhenSettled(returned);
        return;
      }
      refuseGenerator(returned);
    } catch (error) {
      result = { outcome: 'failed', error };
    }
    this.end(result);
  }

  /** Aborts the signal, and leaves the outcome to the callback. */
  abort(reason: Error): void {
    (this.controller ??= new AbortController()).abort(reason);
  }

  /** Aborts the signal. The attempt still waits for the callback, and then ends as `cancelled` whatever that did. */
  cancel(reason: Error): void {
    this.cancellation ??= { outcome: 'cancelled', error: reason };
    this.abort(reason);
  }

  /** Aborts the signal and ends the attempt now, whatever the callback goes on to do. */
  cutOff(outcome: 'timedOut' | 'interrupted', error: Error): void {
    this.abort(error);
    this.end({ outcome, error });
  }

  private limitTo(timeout: number, timing: AlarmSettings): void {
    this.timer = countDown(timing, timeout, () => {
      const message = `The attempt took longer than its timeout of ${formatDuration(timeout)}.`;
      this.cutOff('timedOut', new RunTimeoutError(message));
    });
  }

  private endWhenSettled(returned: PromiseLike<unknown>): void {
    Promise.resolve(returned).then(
      () => this.end(SUCCESS),
      (error: unknown) => this.end({ outcome: 'failed', error }),
    );
  }

  private end(result: AttemptResult): void {
    const { owner } = this;
    this.owner = null;
    this.timer?.disarm();
    owner?.attemptEnded(this.cancellation ?? result);
  }
}
