import type { z } from 'zod';
import { bullmq, type BullMqOptions } from '../bullmq/index.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { postgres, type PostgresOptions } from '../postgres/index.js';
import type { Backend } from '../scheduler/store/store.js';
import { sqlite } from '../sqlite/index.js';
import type { storeSchema } from './schema.js';
import { pathIn, withVariables } from './variables.js';

export type StoreSettings = z.infer<typeof storeSchema>;

/** The backend that valid settings name. It is not opened. */
export function backendFor(store: StoreSettings, folder: string): Backend {
  if (Object.values<unknown>(store).filter((settings) => settings !== undefined).length === 1) {
    if (store.sqlite !== undefined) return sqlite(pathIn(folder, store.sqlite));
    if (store.postgres !== undefined) {
      const { url, ...options } = store.postgres;
      return postgres({ ...(options as Partial<PostgresOptions>), connection: withVariables(url) });
    }
    if (store.bullmq !== undefined) {
      const { url, ...options } = store.bullmq;
      const connection = withVariables(url);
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
