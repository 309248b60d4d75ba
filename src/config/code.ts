// Finds the code that settings name.
import { existsSync, realpathSync, statSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import { hasMethod, isRecord } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { messageOf, show } from '../errors/show.js';
import { suggest } from '../errors/suggest.js';
import { inWorker } from '../handlers/in-worker.js';
import { checkHandler, type JobHandler } from '../scheduler/handler.js';
import type { SchedulerModule } from '../scheduler/scheduler.js';
import { within } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import { loadModule, resolveImportOnly } from './module-loader.js';
import { requireFrom } from './require-from.js';
import { withVariables } from './variables.js';

const LOAD_TIMEOUT = 30 * SECOND;

/** For each file, when it was last edited as far as is known, and how many times it has been loaded anew. */
const loads = new Map<string, { editedAt: number | null; count: number }>();
// One instance of a class lasts through reloads, and so keeps its state.
const instances = new WeakMap<object, unknown>();

function locate(written: string, folder: string): string {
  const specifier = withVariables(written);
  const file = resolve(folder, specifier);
  if (existsSync(file)) return file;
  try {
    const found = requireFrom(join(folder, 'settings')).resolve(specifier);
    if (isAbsolute(found)) return found;
  } catch (error) {
    // The package is there, but offers itself only to `import`.
    if ((error as { code?: unknown }).code === 'ERR_PACKAGE_PATH_NOT_EXPORTED') return resolveImportOnly(specifier);
  }
  const isPath = specifier.startsWith('.') || isAbsolute(specifier);
  throw new InvalidArgumentError(
    `The module ${show(specifier)} was not found: there is no ${file}${isPath ? '' : ', and no such package'}.`,
  );
}

/** Node keeps a module, or its failure, for good. Loading it anew lets a reload see a file that was edited, or had failed. */
async function importFile(file: string): Promise<Record<string, unknown>> {
  const editedAt = statSync(file).mtimeMs;
  const load = loads.get(file) ?? { editedAt, count: 0 };
  if (load.editedAt !== editedAt) {
    load.count++;
    Reflect.deleteProperty(requireFrom(file).cache, realpathSync(file));
  }
  loads.set(file, Object.assign(load, { editedAt }));
  const loading = loadModule(file, load.count);
  try {
    if (!(await within(LOAD_TIMEOUT, loading))) throw new Error('it was still waiting for something after 30 seconds');
  } catch (cause) {
    load.editedAt = null;
    throw new InvalidArgumentError(`${file} failed to load: ${messageOf(cause)}`, { cause });
  }
  const exports = await loading;
  // This is how TypeScript and Babel write an ES module as CommonJS.
  const compiled = exports.default as Record<string, unknown> | undefined;
  return compiled?.__esModule ? compiled : exports;
}

function splitReference(reference: string): [specifier: string, name: string | undefined] {
  const [, specifier = reference, name] = /^(.+)#([^#/\\]+)$/.exec(reference) ?? [];
  return [specifier, name];
}

/** `./file.js#name`. With no name it is the default export, or else the module itself if that has `method`. */
async function findExport(reference: unknown, folder: string, method: string): Promise<unknown> {
  if (typeof reference !== 'string') return reference;
  const [specifier, name] = splitReference(reference);
  const exports = await importFile(locate(specifier, folder));
  // Node does not detect every name that a CommonJS module exports.
  const all = { ...(Object(exports.default) as object), ...exports } as Record<string, unknown>;
  const found =
    name === undefined
      ? (exports.default ?? (hasMethod(exports, method) ? exports : undefined))
      : Object.hasOwn(all, name)
        ? all[name]
        : undefined;
  if (found !== undefined) return found;
  const names = Object.keys(all);
  const advice = name === undefined ? `Add #name for one of: ${names.join(', ')}.` : suggest(name, names);
  throw new InvalidArgumentError(
    `${show(specifier)} has no ${name === undefined ? 'default export' : `export ${show(name)}`}. ${names.length > 0 ? advice : 'It exports nothing.'}`,
  );
}

function instantiated(value: unknown, method: string): unknown {
  if (typeof value !== 'function') return value;
  // A class with a static method of that name serves as the object.
  if (hasMethod(value, method)) return { [method]: (Reflect.get(value, method) as () => unknown).bind(value) };
  if (!hasMethod(value.prototype, method) && !/^class\b/.test(String(value))) return value;
  if (!instances.has(value)) instances.set(value, new (value as new () => unknown)());
  return instances.get(value);
}

export async function loadHandler(reference: unknown, folder: string): Promise<JobHandler> {
  const found = instantiated(await findExport(reference, folder, 'execute'), 'execute');
  const names =
    isRecord(found) && !hasMethod(found, 'execute') ? Object.keys(found).filter((key) => hasMethod(found, key)) : [];
  if (names.length > 0)
    throw new InvalidArgumentError(`It has no execute method. Add #name for one of: ${names.join(', ')}.`);
  return checkHandler(found);
}

/** The module is loaded here too, so that a mistake in it is found now. A handler's `error` method is called here. */
export async function loadIsolated(reference: unknown, folder: string): Promise<JobHandler> {
  if (typeof reference !== 'string')
    throw new InvalidArgumentError('With isolate, it must name a module, since a thread cannot be given code itself.');
  const handler = await loadHandler(reference, folder);
  const [specifier, exportName] = splitReference(reference);
  const execute = inWorker(locate(specifier, folder), { exportName });
  return typeof handler === 'function' ? execute : { execute, error: handler.error?.bind(handler) };
}

export async function loadInit(reference: unknown, folder: string): Promise<SchedulerModule['init']> {
  const found = instantiated(await findExport(reference, folder, 'init'), 'init');
  if (hasMethod(found, 'init')) return (scheduler, options) => (found as SchedulerModule).init(scheduler, options);
  if (typeof found === 'function') return found as SchedulerModule['init'];
  throw new InvalidArgumentError(
    `A module must be a function, or an object or class with an init method; got ${show(found)}.`,
  );
}
