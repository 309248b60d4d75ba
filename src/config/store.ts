import { resolve } from 'node:path';
import type { z } from 'zod';
import { bullmq, type BullMqOptions } from '../bullmq/index.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { postgres, type PostgresOptions } from '../postgres/index.js';
import type { Backend } from '../scheduler/store/store.js';
import { sqlite } from '../sqlite/index.js';
import type { storeSchema } from './schema.js';

export type StoreSettings = z.infer<typeof storeSchema>;

function variable(name: string): string {
  const value = process.env[name];
  if (value) return value;
  throw new InvalidArgumentError(`The environment variable ${name} is not set.`);
}

function connectionOf(url: string): string {
  return url.replace(/\$\{(\w+)\}/g, (_, name: string) => variable(name));
}

/** The backend that valid settings name. It is not opened. */
export function backendFor(store: StoreSettings, folder: string): Backend {
  if (Object.values<unknown>(store).filter((settings) => settings !== undefined).length === 1) {
    if (store.sqlite !== undefined) return sqlite(resolve(folder, store.sqlite));
    if (store.postgres !== undefined) {
      const { url, ...options } = store.postgres;
      return postgres({ ...(options as Partial<PostgresOptions>), connection: connectionOf(url) });
    }
    if (store.bullmq !== undefined) {
      const { url, ...options } = store.bullmq;
      const connection = connectionOf(url);
      if (/^postgres(ql)?:/.test(connection)) {
        throw new InvalidArgumentError(
          'The bullmq store no longer runs on PostgreSQL. Change the key bullmq to postgres, and drop stalledInterval. The jobs of the same name are imported when the store first opens.',
        );
      }
      return bullmq({ ...(options as Partial<BullMqOptions>), connection });
    }
  }
  throw new InvalidArgumentError('A store needs exactly one of sqlite, postgres and bullmq.');
}
