// Finds the code that settings name.
import { existsSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { isAbsolute, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { hasMethod } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { messageOf, show } from '../errors/show.js';
import { suggest } from '../errors/suggest.js';
import { checkHandler, type JobHandler } from '../scheduler/handler.js';
import type { SchedulerModule } from '../scheduler/modules.js';

const firstSeen = new Map<string, number>();
// One instance of a class lasts through reloads, and so keeps its state.
const instances = new WeakMap<object, unknown>();

function locate(specifier: string, folder: string): string {
  const file = resolve(folder, specifier);
  if (existsSync(file)) return file;
  try {
    return createRequire(join(folder, 'settings')).resolve(specifier);
  } catch {
    const isPath = specifier.startsWith('.') || isAbsolute(specifier);
    throw new InvalidArgumentError(
      `The module ${show(specifier)} was not found: there is no ${file}${isPath ? '' : ', and no such package'}.`,
    );
  }
}

async function importFile(file: string): Promise<Record<string, unknown>> {
  const { mtimeMs } = statSync(file);
  if (!firstSeen.has(file)) firstSeen.set(file, mtimeMs);
  // Node keeps a module, or its failure, for good. A new URL lets a reload see that the file has been edited.
  const url = pathToFileURL(file).href + (firstSeen.get(file) === mtimeMs ? '' : `?edited=${mtimeMs}`);
  try {
    return (await import(url)) as Record<string, unknown>;
  } catch (cause) {
    throw new InvalidArgumentError(`${file} failed to load: ${messageOf(cause)}`, { cause });
  }
}

/** `./file.js#name`. With no name it is the default export, or else the module itself if that has `method`. */
async function findExport(reference: unknown, folder: string, method: string): Promise<unknown> {
  if (typeof reference !== 'string') return reference;
  const [, specifier = reference, name] = /^(.+)#([^#/\\]+)$/.exec(reference) ?? [];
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
  const isClass = typeof value === 'function' && (hasMethod(value.prototype, method) || /^class\b/.test(String(value)));
  if (!isClass || hasMethod(value, method))
    return isClass ? { [method]: (value as unknown as Record<string, () => unknown>)[method]?.bind(value) } : value;
  if (!instances.has(value)) instances.set(value, new (value as new () => unknown)());
  return instances.get(value);
}

export async function loadHandler(reference: unknown, folder: string): Promise<JobHandler> {
  return checkHandler(instantiated(await findExport(reference, folder, 'execute'), 'execute'));
}

export async function loadInit(reference: unknown, folder: string): Promise<SchedulerModule['init']> {
  const found = instantiated(await findExport(reference, folder, 'init'), 'init');
  if (hasMethod(found, 'init')) return (scheduler, options) => (found as SchedulerModule).init(scheduler, options);
  if (typeof found === 'function') return found as SchedulerModule['init'];
  throw new InvalidArgumentError(
    `A module must be a function, or an object or class with an init method; got ${show(found)}.`,
  );
}
