import { existsSync } from 'node:fs';
import { isRecord } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import type { Backend } from '../scheduler/store/store.js';
import { toZone } from '../time/zone-names.js';
import type { Zone } from '../time/zone.js';
import type { Problems } from './problems.js';
import { storeSchema } from './schema.js';
import { readSource, type SourceOptions } from './source.js';
import { backendFor, type StoreSettings } from './store.js';
import { validate } from './validate.js';
import { pathIn } from './variables.js';

export interface StoreOfFile {
  readonly backend: Backend;
  readonly zone: Zone;
  /** Whether the file names code for the job. */
  readonly isInFile: (job: { name: string; handler: string | null }) => boolean;
}

/**
 * Reads a file for its store alone, so that looking at jobs loads none of their code and changes none of them.
 *
 * @param toMigrate - Whether a missing store is to be made. The file has no say, so that looking at jobs under a
 * mistyped name leaves no new store behind.
 */
export async function readStore(file: string, options: SourceOptions, toMigrate = false): Promise<StoreOfFile> {
  const source = await readSource(file, { ...options, isForStore: true });
  const { value, folder } = source;
  const problems: Problems = source.problems;
  if (!isRecord(value) || value.store === undefined) {
    problems.fail(
      'It has no store, so its jobs live only inside `tickwright run`. Give --store PATH to both, or add one to a settings file, as in store: { sqlite: ./jobs.db }',
    );
  }
  validate(storeSchema, value.store, ['store'], problems);
  problems.throwIfAny();
  const store = value.store as StoreSettings;
  if (store.postgres) store.postgres.migrate = toMigrate;
  const backend = problems.attempt(['store'], () => backendFor(store, folder));
  if (backend && !toMigrate && store.sqlite !== undefined && !existsSync(pathIn(folder, store.sqlite))) {
    const missing = 'There is no such database yet. `tickwright run` makes it.';
    if (options.store !== undefined) throw new InvalidArgumentError(`--store ${options.store}: ${missing}`);
    problems.add(['store', 'sqlite'], missing);
  }
  const zone = problems.attempt(['timeZone'], () => toZone(value.timeZone));
  problems.throwIfAny();
  const keysOf = (section: unknown): string[] => (isRecord(section) ? Object.keys(section) : []);
  const members = Object.values(isRecord(value.groups) ? value.groups : {}).flatMap((group) =>
    keysOf(isRecord(group) && group.jobs),
  );
  const [names, handlers] = [
    new Set([...keysOf(value.jobs), ...keysOf(value.groups), ...members]),
    keysOf(value.handlers),
  ];
  return {
    backend,
    zone,
    isInFile: ({ name, handler }) => (handler === null ? names.has(name) : handlers.includes(handler)),
  } as StoreOfFile;
}
