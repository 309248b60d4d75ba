import { isThenable } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { refuseGenerator } from '../runs/attempt.js';
import type { JobRun } from './handler.js';

/** Wraps an attempt. `next` calls the remaining middleware and the handler, and settles as they do. */
export type Middleware = (run: JobRun, next: () => Promise<void>) => unknown;

/** The attempt that middleware is wrapped around. */
export interface Wrapped {
  readonly view: JobRun;
  readonly isOver: boolean;
  callHandler(): unknown;
  /** Reports a mistake that came too late to fail the attempt. */
  report(error: Error): void;
}

const TWICE = 'A middleware called next() twice. To run a handler again, use the option retry.';
const TOO_LATE = 'A middleware called next() after it had returned. Return a promise that waits for next().';

const ignore = (): void => undefined;

/** What `next` gives. It knows whether the middleware has been told of a failure, since one that it never saw must not be lost. */
class Inner implements Promise<void> {
  readonly [Symbol.toStringTag] = 'Promise';
  hasShownFailure = false;

  /** @param work - Null if it has already succeeded, so that such an attempt needs no promise. */
  constructor(readonly work: Promise<void> | null) {}

  static of(call: () => unknown): Inner {
    try {
      const returned = call();
      refuseGenerator(returned);
      return new Inner(isThenable(returned) ? (Promise.resolve(returned) as Promise<void>) : null);
    } catch (error) {
      // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- a handler may throw anything
      return new Inner(Promise.reject(error));
    }
  }

  then<Value = void, Other = never>(
    onValue?: (() => Value | PromiseLike<Value>) | null,
    onError?: ((error: unknown) => Other | PromiseLike<Other>) | null,
  ): Promise<Value | Other> {
    return (this.work ?? Promise.resolve()).then(onValue, (error: unknown) => {
      this.hasShownFailure = true;
      if (onError) return onError(error);
      throw error;
    });
  }

  catch<Other = never>(onError?: ((error: unknown) => Other | PromiseLike<Other>) | null): Promise<Other | undefined> {
    return this.then(() => undefined, onError);
  }

  finally(onEnd?: (() => void) | null): Promise<void> {
    return this.then().finally(onEnd);
  }
}

/** Calls the middleware from `index` on, and then the handler. Like a handler, it may or may not give a promise. */
export function callThrough(chain: readonly Middleware[], index: number, attempt: Wrapped): unknown {
  const middleware = chain[index];
  return middleware ? new Layer(chain, index, attempt).call(middleware) : attempt.callHandler();
}

/** One middleware's part in one attempt. */
class Layer {
  private inner: Inner | null = null;
  private state: 'calling' | 'waiting' | 'ended' = 'calling';

  constructor(
    private readonly chain: readonly Middleware[],
    private readonly index: number,
    private readonly attempt: Wrapped,
  ) {}

  call(middleware: Middleware): unknown {
    const { work } = Inner.of(() => {
      const returned = middleware(this.attempt.view, () => this.next());
      return returned === this.inner ? undefined : returned;
    });
    this.state = work ? 'waiting' : 'ended';
    if (work === null) return this.inner?.work;
    void this.inner?.work?.catch(ignore);
    return work.then(
      () => this.end(),
      (error: unknown) => this.fail(error),
    );
  }

  private next(): Inner {
    const inner = Inner.of(() => this.callInner());
    this.inner ??= inner;
    if (this.state !== 'calling' || inner !== this.inner) void inner.work?.catch(ignore);
    return inner;
  }

  private callInner(): unknown {
    const { attempt, state } = this;
    if (state === 'ended') attempt.report(new InvalidArgumentError(TOO_LATE));
    if (state === 'ended' || this.inner) throw new InvalidArgumentError(state === 'ended' ? TOO_LATE : TWICE);
    // The attempt has timed out, and its retry may be under way.
    if (attempt.isOver) throw attempt.view.signal.reason;
    return callThrough(this.chain, this.index + 1, attempt);
  }

  /** The attempt lasts as long as the handler does, even if the middleware did not wait for that. */
  private end(): unknown {
    this.state = 'ended';
    return this.inner?.hasShownFailure ? undefined : this.inner?.work;
  }

  private async fail(error: unknown): Promise<never> {
    this.state = 'ended';
    await this.inner?.work?.catch(ignore);
    throw error;
  }
}
