import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { isRecord } from '../errors/checks.js';
import type { Backend } from '../scheduler/store/store.js';
import { toZone } from '../time/zone-names.js';
import type { Zone } from '../time/zone.js';
import { readSettingsFile } from './document.js';
import { Problems } from './problems.js';
import { storeSchema } from './schema.js';
import { backendFor, type StoreSettings } from './store.js';
import { validate } from './validate.js';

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
export async function readStore(file: string, toMigrate = false): Promise<StoreOfFile> {
  const problems: Problems = new Problems(file);
  const { value } = await readSettingsFile(file, problems);
  if (!isRecord(value) || value.store === undefined) {
    problems.fail(
      'It has no store, so its jobs live only inside `tickwright run`. Add one, such as store: { sqlite: ./jobs.db }',
    );
  }
  validate(storeSchema, value.store, ['store'], problems);
  problems.throwIfAny();
  const store = value.store as StoreSettings;
  if (store.postgres) store.postgres.migrate = toMigrate;
  const folder = dirname(resolve(file));
  if (!toMigrate && store.sqlite !== undefined && !existsSync(resolve(folder, store.sqlite))) {
    problems.add(['store', 'sqlite'], 'There is no such database yet. `tickwright run` makes it.');
  }
  const backend = problems.attempt(['store'], () => backendFor(store, folder));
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
