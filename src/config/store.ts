import { resolve } from 'node:path';
import type { z } from 'zod';
import { InvalidArgumentError } from '../errors/errors.js';
import type { Backend } from '../scheduler/backend.js';
import { sqlite } from '../sqlite/index.js';
import type { storeSchema } from './schema.js';

export type StoreSettings = z.infer<typeof storeSchema>;

/** The backend that valid settings name. It is not opened. */
export function backendFor(store: StoreSettings, folder: string): Backend {
  if (store.sqlite !== undefined) return sqlite(resolve(folder, store.sqlite));
  throw new InvalidArgumentError('A store needs one of sqlite and bullmq.');
}
