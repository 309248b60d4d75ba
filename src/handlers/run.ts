import type { JobRun, Run } from '../index.js';

/** A task's run, or a job's. */
export type AnyRun = Run & Partial<JobRun>;

/** It can be a job's handler, which is given the run, or a task's callback, which is given the task first. */
export type AnyHandler = (...args: [run: AnyRun] | [task: unknown, run: AnyRun]) => Promise<void>;

/**
 * Makes a handler of work that an abort ends, though not at once. A timeout does end the attempt at once, so both
 * `stop()` and the job's next attempt are made to wait until the work has gone.
 */
export function handlerFor(work: (run: AnyRun) => Promise<void>): AnyHandler {
  const ending = new Map<string | undefined, Promise<unknown>>();
  return async (...args) => {
    const run = args.length === 1 ? args[0] : args[1];
    const { name, signal } = run;
    if (ending.has(name)) await ending.get(name);
    signal.throwIfAborted();
    const working = work(run);
    const gone = working.catch(() => undefined);
    signal.addEventListener('abort', () => {
      ending.set(name, gone);
      void gone.then(() => ending.get(name) === gone && ending.delete(name));
      run.waitUntil?.(gone);
    });
    await gone;
    signal.throwIfAborted();
    await working;
  };
}
