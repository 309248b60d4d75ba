/**
 * Handlers that do their work in another process or thread. Each serves a `Task` as well as a job.
 *
 * @module tickwright/handlers
 */
export { command, CommandFailedError, type CommandOptions } from './command.js';
export { inWorker, type InWorkerOptions } from './in-worker.js';
export type { AnyHandler, AnyRun } from './run.js';
