import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { checkName, checkOptions } from '../errors/checks.js';
import { InvalidArgumentError, PermanentError, RateLimitError, RetryAfterError } from '../index.js';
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
  if (code === 'ERR_RATE_LIMIT' && delay !== undefined) error = new RateLimitError(delay, options);
  return Object.assign(
    error,
    { name, message, stack },
    code === undefined ? {} : { code },
    errors && { errors: errors.map(toError) },
  );
}

/** How a thread's handler ended. It is null for a success. */
type Failure = { readonly error: unknown } | null;

function toFailure(thrown: ThrownData | null): Failure {
  return thrown === null ? null : { error: toError(thrown) };
}

/** If the run is aborted, it resolves only when the thread has ended. */
function runThread(work: object, run: AnyRun): Promise<Failure> {
  // The result has a channel of its own, because the handler and Node.js itself may post on `parentPort`.
  const { port1: results, port2: resultPort } = new MessageChannel();
  const thread = new Worker(THREAD_SOURCE, {
    eval: true,
    workerData: { ...work, resultPort },
    transferList: [resultPort],
  });
  const exited = new Promise<number>((resolve) => thread.on('exit', resolve));
  run.waitUntil?.(exited);
  run.signal.addEventListener('abort', () => void thread.terminate());

  return new Promise((resolve) => {
    const hear = (message: unknown): void => {
      if (typeof message === 'string') run.log?.(message);
      else resolve(toFailure(message as ThrownData | null));
    };
    // News of the thread's end can overtake a result that was posted before it.
    const failUnlessFinished = (error: unknown): void => {
      for (let next = receiveMessageOnPort(results); next; next = receiveMessageOnPort(results)) hear(next.message);
      resolve({ error });
    };
    results.on('message', hear);
    thread.on('error', failUnlessFinished);
    void exited.then((code) => {
      failUnlessFinished(new Error(`The thread ended with code ${code} before its handler had finished.`));
      results.close();
    });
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
    // Its own fields are plain data. The signal and the methods are its class's.
    const copy = { ...run, signal: undefined, log: undefined, waitUntil: undefined };
    const failure = await runThread({ ...module, run: copy }, run);
    if (failure) throw failure.error;
  });
}
