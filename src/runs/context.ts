import { AsyncResource, executionAsyncId } from 'node:async_hooks';

const TYPE = 'Tickwright';

function inCopy<Result>(work: () => Result): Result {
  return new AsyncResource(TYPE).runInAsyncScope(work);
}

/** The async context of a `startup()` or `start()`. Runs take place in it, whoever set the timer that woke them. */
export class StartContext extends AsyncResource {
  constructor() {
    // This is the default id. Node gives it as a boxed number, and `trunc` makes it one that needs no box.
    super(TYPE, Math.trunc(executionAsyncId()));
  }

  /** The work gets a copy, so that an `enterWith` in one run does not reach the next. */
  run<Result>(work: () => Result): Result {
    return this.runInAsyncScope(inCopy<Result>, undefined, work);
  }
}
