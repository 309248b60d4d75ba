import { findStorageClass, type StorageClass } from '../runtime/async-storage.js';
import { node } from '../runtime/node.js';

/** The async context of a `startup()` or `start()`. Runs take place in it, whoever set the timer that woke them. */
export interface StartContext {
  /** The work gets a copy, so that an `enterWith` in one run does not reach the next. */
  run<Result>(work: () => Result): Result;
}

type ContextClass = new () => StartContext;

const TYPE = 'Tickwright';

/** In Node.js, a resource takes far less time and memory than a snapshot. */
function resourceContext({ AsyncResource }: typeof import('node:async_hooks')): ContextClass {
  function inCopy<Result>(work: () => Result): Result {
    return new AsyncResource(TYPE).runInAsyncScope(work);
  }

  return class extends AsyncResource {
    constructor() {
      super(TYPE);
    }

    run<Result>(work: () => Result): Result {
      return this.runInAsyncScope(inCopy<Result>, undefined, work);
    }
  };
}

function snapshotContext(Storage: StorageClass): ContextClass {
  return class {
    private readonly enter = Storage.snapshot();

    run<Result>(work: () => Result): Result {
      const enterCopy = this.enter(() => Storage.snapshot());
      return enterCopy(work);
    }
  };
}

class NoContext {
  run<Result>(work: () => Result): Result {
    return work();
  }
}

function contextClass(): ContextClass {
  if (node) return resourceContext(node.getBuiltinModule('node:async_hooks'));
  const Storage = findStorageClass();
  return Storage && 'snapshot' in Storage ? snapshotContext(Storage) : NoContext;
}

/** Captures the current async context, by the best means that the runtime has. */
export const StartContext = /* @__PURE__ */ contextClass();
