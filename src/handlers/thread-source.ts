/** An error on its way out of a thread. Cloning would drop its name, its code and its delay. */
export interface ThrownData {
  readonly name?: string;
  readonly message: string;
  readonly stack?: string;
  readonly code?: string;
  readonly delay?: number;
  readonly cause?: ThrownData;
  readonly errors?: ThrownData[];
}

/**
 * What a thread runs. It is text, and not a file, so that it survives bundling.
 * It posts a string on `resultPort` for each call of `run.log`, and then null or a `ThrownData`.
 */
export const THREAD_SOURCE = `(async () => {
  const { url, exportName, run, resultPort } = process.getBuiltinModule('node:worker_threads').workerData;
  const { inspect } = process.getBuiltinModule('node:util');
  const only = (type, value) => (typeof value === type ? value : undefined);
  const toData = (thrown, depth) => ({
    name: only('string', thrown?.name),
    message: only('string', thrown?.message) ?? only('string', thrown) ?? inspect(thrown),
    stack: only('string', thrown?.stack),
    code: only('string', thrown?.code),
    delay: only('number', thrown?.delay),
    cause: thrown?.cause == null || depth === 0 ? undefined : toData(thrown.cause, depth - 1),
    errors: Array.isArray(thrown?.errors) && depth > 3 ? thrown.errors.slice(0, 10).map((part) => toData(part, depth - 1)) : undefined,
  });
  const cleanUps = [];
  try {
    const loaded = await import(url);
    const exports = loaded.default?.__esModule ? loaded.default : { ...loaded.default, ...loaded };
    const found = exports[exportName] ?? (exportName === 'default' ? exports : undefined);
    const handler = found?.prototype?.execute ? new found() : found;
    const call = handler?.execute?.bind(handler) ?? handler;
    if (typeof call !== 'function' || /Generator/.test(call[Symbol.toStringTag]))
      throw new TypeError(url + ' has no export ' + JSON.stringify(exportName) + ' that is a handler.');
    const log = (text) => resultPort.postMessage(String(text));
    await call({ ...run, log, signal: new AbortController().signal, waitUntil: (cleanUp) => void cleanUps.push(Promise.resolve(cleanUp).catch(() => {})) });
    // A rejection that nothing handles is noticed only after this turn.
    await new Promise(setImmediate);
    resultPort.postMessage(null);
  } catch (thrown) {
    resultPort.postMessage(toData(thrown, 5));
  }
  // This is less than stop() waits, so that the thread does not outlive it.
  await Promise.race([Promise.all(cleanUps), new Promise((done) => setTimeout(done, 4000))]);
  // Output that the main thread has not yet taken would be lost.
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.end(done))));
  process.exit();
})()`;
