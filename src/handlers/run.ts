import type { JobRun, Run } from '../index.js';

/** A task's run, or a job's. */
export type AnyRun = Run & Partial<JobRun>;

/** It can be a job's handler, which is given the run, or a task's callback, which is given the task first. */
export type AnyHandler = (...args: [run: AnyRun] | [task: unknown, run: AnyRun]) => Promise<void>;

export function forJobOrTask(handle: (run: AnyRun) => Promise<void>): AnyHandler {
  return (...args) => handle(args.length === 1 ? args[0] : args[1]);
}

/** Starts the work unless the run is already aborted. A timeout ends an attempt at once, so `stop()` is told to wait. */
export async function untilGone<Result>(run: AnyRun, start: () => Promise<Result>): Promise<Result> {
  run.signal.throwIfAborted();
  const work = start();
  run.waitUntil?.(work);
  const result = await work;
  run.signal.throwIfAborted();
  return result;
}
