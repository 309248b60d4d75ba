import { resolve } from 'node:path';
import type { z } from 'zod';
import { bullmq, type BullMqOptions } from '../bullmq/index.js';
import { InvalidArgumentError } from '../errors/errors.js';
import type { Backend } from '../scheduler/store/store.js';
import { sqlite } from '../sqlite/index.js';
import type { storeSchema } from './schema.js';

export type StoreSettings = z.infer<typeof storeSchema>;

function variable(name: string): string {
  const value = process.env[name];
  if (value) return value;
  throw new InvalidArgumentError(`The environment variable ${name} is not set.`);
}

/** The backend that valid settings name. It is not opened. */
export function backendFor(store: StoreSettings, folder: string): Backend {
  if (store.sqlite !== undefined && store.bullmq === undefined) return sqlite(resolve(folder, store.sqlite));
  if (store.bullmq === undefined || store.sqlite !== undefined)
    throw new InvalidArgumentError('A store needs exactly one of sqlite and bullmq.');
  const { url, ...options } = store.bullmq;
  const connection = url.replace(/\$\{(\w+)\}/g, (_, name: string) => variable(name));
  return bullmq({ ...(options as Partial<BullMqOptions>), connection });
}
