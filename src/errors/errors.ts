/** The base of every error that Tickwright raises. Match on `code`: messages may be reworded. */
export abstract class TickwrightError extends Error {
  /** Each of our classes spells out its name, because a minifier renames the class itself. */
  protected static className = 'TickwrightError';
  abstract readonly code: string;
  /** For an error in plain data, the keys and indexes that lead to the bad value. */
  declare path?: readonly (string | number)[];
  /** @internal */
  declare readonly cure?: { readonly name: string; readonly words: string };

  constructor(message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.name = Object.hasOwn(new.target, 'className') ? new.target.className : new.target.name;
  }
}

/** An argument or option has the wrong type or value. */
export class InvalidArgumentError extends TickwrightError {
  protected static override className = 'InvalidArgumentError';
  readonly code = 'ERR_INVALID_ARGUMENT';
}

/** A duration cannot be read, or has no fixed length. */
export class InvalidDurationError extends TickwrightError {
  protected static override className = 'InvalidDurationError';
  readonly code = 'ERR_INVALID_DURATION';
}

/** A calendar or cron expression cannot be read, is ambiguous, or matches no date. */
export class InvalidExpressionError extends TickwrightError {
  protected static override className = 'InvalidExpressionError';
  readonly code = 'ERR_INVALID_EXPRESSION';
}

/** A time zone is unknown, or two were given that disagree. */
export class InvalidTimeZoneError extends TickwrightError {
  protected static override className = 'InvalidTimeZoneError';
  readonly code = 'ERR_INVALID_TIME_ZONE';
}

/** A policy threw, gave something that is not a time, or did not move forward. */
export class PolicyFaultError extends TickwrightError {
  protected static override className = 'PolicyFaultError';
  readonly code = 'ERR_POLICY_FAULT';
}

/** A policy had no time at all when it was first asked. */
export class PolicyExhaustedError extends TickwrightError {
  protected static override className = 'PolicyExhaustedError';
  readonly code = 'ERR_POLICY_EXHAUSTED';
}

/** An intersection or exclusion found no time within its search budget. */
export class SearchLimitError extends TickwrightError {
  protected static override className = 'SearchLimitError';
  readonly code = 'ERR_SEARCH_LIMIT';

  constructor(
    message: string,
    /** There is no time up to here, in epoch milliseconds. */
    readonly searchedUntil: number,
  ) {
    super(message);
  }
}

/** A disposed task was given a command. Also the reason on `run.signal` when its task is disposed. */
export class TaskDisposedError extends TickwrightError {
  protected static override className = 'TaskDisposedError';
  readonly code = 'ERR_TASK_DISPOSED';
}

/** `task.read` was called inside another read of the same task. */
export class NestedReadError extends TickwrightError {
  protected static override className = 'NestedReadError';
  readonly code = 'ERR_NESTED_READ';
}

/** An attempt outlasted its `timeout`. */
export class RunTimeoutError extends TickwrightError {
  protected static override className = 'RunTimeoutError';
  readonly code = 'ERR_RUN_TIMEOUT';
}

/** The reason on `run.signal` when a run is cancelled. */
export class RunCancelledError extends TickwrightError {
  protected static override className = 'RunCancelledError';
  readonly code = 'ERR_RUN_CANCELLED';
}

/** Throw it from a callback to fail the run with no further attempts. */
export class PermanentError extends TickwrightError {
  protected static override className = 'PermanentError';
  readonly code = 'ERR_PERMANENT';

  constructor(message = 'The run failed, and is not to be retried.', options?: { cause?: unknown }) {
    super(message, options);
  }
}

/** A run was cut off: by a crash, a lost lock, or the timeout of `stop`. */
export class RunInterruptedError extends TickwrightError {
  protected static override className = 'RunInterruptedError';
  readonly code = 'ERR_RUN_INTERRUPTED';
}

/** The name is already that of a job, group, handler or module. */
export class DuplicateJobError extends TickwrightError {
  protected static override className = 'DuplicateJobError';
  readonly code = 'ERR_DUPLICATE_JOB';
}

/** No job or group has the name. */
export class JobNotFoundError extends TickwrightError {
  protected static override className = 'JobNotFoundError';
  readonly code = 'ERR_JOB_NOT_FOUND';
}

/** A job names a handler that was not given to `define`. */
export class NoHandlerError extends TickwrightError {
  protected static override className = 'NoHandlerError';
  readonly code = 'ERR_NO_HANDLER';
}

/** A database or server failed, or cannot be reached. */
export class StorageError extends TickwrightError {
  protected static override className = 'StorageError';
  readonly code = 'ERR_STORAGE';
}

/** What is stored is not Tickwright's, or comes from a newer release. */
export class StoreFormatError extends TickwrightError {
  protected static override className = 'StoreFormatError';
  readonly code = 'ERR_STORE_FORMAT';
}

/** An optional package that a backend needs is not installed. */
export class MissingDependencyError extends TickwrightError {
  protected static override className = 'MissingDependencyError';
  readonly code = 'ERR_MISSING_DEPENDENCY';
}

/** A server has come back without the jobs that it held. */
export class StoreLostError extends TickwrightError {
  protected static override className = 'StoreLostError';
  readonly code = 'ERR_STORE_LOST';
}

/** A `Scheduler` was made outside Node.js. */
export class UnsupportedRuntimeError extends TickwrightError {
  protected static override className = 'UnsupportedRuntimeError';
  readonly code = 'ERR_UNSUPPORTED_RUNTIME';
}
