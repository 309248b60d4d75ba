import { isThenable } from '../errors/checks.js';
import { RunTimeoutError } from '../errors/errors.js';
import { formatDuration } from '../time/duration.js';

/** A wrapper, because `undefined` can be thrown too. */
export interface Failure {
  readonly error: unknown;
  readonly timedOut: boolean;
}

export interface AttemptOwner {
  call(): unknown;
  attemptEnded(failure: Failure | null): void;
}

/** One call of a callback. It ends once, whichever comes first of a result and a timeout. It has no timer. */
export class Attempt {
  private controller: AbortController | null = null;

  constructor(private owner: AttemptOwner | null) {}

  /** Made on first use: most callbacks never look, and a controller costs more than the rest of a run. */
  get signal(): AbortSignal {
    return (this.controller ??= new AbortController()).signal;
  }

  start(): void {
    let failure: Failure | null = null;
    try {
      const result = this.owner?.call();
      if (isThenable(result)) {
        this.endWith(result);
        return;
      }
    } catch (error) {
      failure = { error, timedOut: false };
    }
    this.end(failure);
  }

  abort(reason: Error): void {
    (this.controller ??= new AbortController()).abort(reason);
  }

  timeOut(timeout: number): void {
    this.fail(new RunTimeoutError(`The attempt took longer than its timeout of ${formatDuration(timeout)}.`), true);
  }

  fail(error: Error, timedOut: boolean): void {
    this.abort(error);
    this.end({ error, timedOut });
  }

  private endWith(result: PromiseLike<unknown>): void {
    Promise.resolve(result).then(
      () => this.end(null),
      (error: unknown) => this.end({ error, timedOut: false }),
    );
  }

  private end(failure: Failure | null): void {
    const { owner } = this;
    this.owner = null;
    owner?.attemptEnded(failure);
  }
}
