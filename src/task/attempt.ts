import { isThenable } from '../errors/checks.js';
import { RunTimeoutError } from '../errors/errors.js';
import { formatDuration } from '../time/duration.js';

/** A wrapper, because `undefined` can be thrown too. */
export interface Failure {
  readonly error: unknown;
  readonly timedOut: boolean;
}

/** One call of a callback. It ends once, whichever comes first of a result and a timeout. It has no timer. */
export class Attempt {
  private controller: AbortController | null = null;

  constructor(private onEnd: ((failure: Failure | null) => void) | null) {}

  /** Made on first use: most callbacks never look, and a controller costs more than the rest of a run. */
  get signal(): AbortSignal {
    return (this.controller ??= new AbortController()).signal;
  }

  start(call: () => unknown): void {
    try {
      const result = call();
      if (isThenable(result)) {
        Promise.resolve(result).then(
          () => this.end(null),
          (error: unknown) => this.end({ error, timedOut: false }),
        );
        return;
      }
    } catch (error) {
      this.end({ error, timedOut: false });
      return;
    }
    this.end(null);
  }

  abort(reason: Error): void {
    (this.controller ??= new AbortController()).abort(reason);
  }

  timeOut(timeout: number): void {
    const error = new RunTimeoutError(`The attempt took longer than its timeout of ${formatDuration(timeout)}.`);
    this.abort(error);
    this.end({ error, timedOut: true });
  }

  private end(failure: Failure | null): void {
    const { onEnd } = this;
    this.onEnd = null;
    onEnd?.(failure);
  }
}
