import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import { checkName, checkOptions } from '../errors/checks.js';
import { InvalidArgumentError, PermanentError, RetryAfterError } from '../index.js';
import { type AnyHandler, type AnyRun, handlerFor } from './run.js';
import { THREAD_SOURCE, type ThrownData } from './thread-source.js';

export interface InWorkerOptions {
  /** Default: the default export. */
  exportName?: string;
}

function toError({ name = 'Error', message, stack, code, delay, cause, errors }: ThrownData): Error {
  const options = cause && { cause: toError(cause) };
  let error = new Error(message, options);
  if (code === 'ERR_PERMANENT') error = new PermanentError(message, options);
  if (code === 'ERR_RETRY_AFTER' && delay !== undefined) error = new RetryAfterError(delay, options);
  return Object.assign(
    error,
    { name, message, stack },
    code === undefined ? {} : { code },
    errors && { errors: errors.map(toError) },
  );
}

/** Resolves with null if the handler succeeds. If it is aborted, it resolves only when the thread has ended. */
function runThread(workerData: object, run: AnyRun): Promise<{ error: unknown } | null> {
  const thread = new Worker(THREAD_SOURCE, { eval: true, workerData });
  const exited = new Promise<number>((resolve) => thread.on('exit', resolve));
  run.waitUntil?.(exited);
  run.signal.addEventListener('abort', () => void thread.terminate());
  return new Promise((resolve) => {
    thread.on('message', (thrown: ThrownData | null) => resolve(thrown && { error: toError(thrown) }));
    thread.on('error', (error) => resolve({ error }));
    void exited.then((code) =>
      resolve({ error: new Error(`The thread ended with code ${code} before its handler had finished.`) }),
    );
  });
}

/**
 * Runs a module's handler in a new thread for each attempt. An abort terminates the thread.
 *
 * @param modulePath - A file URL, or a path from the working directory.
 */
export function inWorker(modulePath: string | URL, options: InWorkerOptions = {}): AnyHandler {
  checkOptions('inWorker', options, ['exportName']);
  const isUrl = String(modulePath).startsWith('file:');
  const file = isUrl ? fileURLToPath(String(modulePath)) : resolve(checkName('The module', modulePath));
  if (!existsSync(file)) throw new InvalidArgumentError(`inWorker needs a module's file, and there is no ${file}.`);
  const module = {
    url: pathToFileURL(file).href,
    exportName: checkName('exportName', options.exportName ?? 'default'),
  };

  return handlerFor(async (run) => {
    const { name, id, handler, scheduledTime, attempt, missedCount, lastSuccessfulSlot, data } = run;
    const copy = { name, id, handler, scheduledTime, attempt, missedCount, lastSuccessfulSlot, data };
    const failure = await runThread({ ...module, run: copy }, run);
    if (failure) throw failure.error;
  });
}
