// Opens a file's store for one command, which may be beside a running `tickwright run`.
import { readStore, type StoreOfFile } from '../config/open-store.js';
import type { SourceOptions } from '../config/source.js';
import { JobNotFoundError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import { Scheduler } from '../scheduler/scheduler.js';

export async function withStore(
  file: string,
  options: SourceOptions,
  act: (scheduler: Scheduler, store: StoreOfFile) => Promise<void>,
  toMigrate = false,
): Promise<void> {
  const store = await readStore(file, options, toMigrate);
  const scheduler = new Scheduler({ backend: store.backend });
  // The command's own failure is thrown, and printed once.
  scheduler.on('error', () => undefined);
  try {
    await act(scheduler, store);
  } finally {
    await scheduler.stop();
  }
}

/** A crontab's names end in a hash, which people leave out. */
export function withJob(
  file: string,
  name: string,
  options: SourceOptions,
  act: (scheduler: Scheduler, store: StoreOfFile) => Promise<void>,
): Promise<void> {
  return withStore(file, options, async (scheduler, store) => {
    try {
      await act(scheduler, store);
    } catch (error) {
      if (!(error instanceof JobNotFoundError)) throw error;
      const [meant, another] = (await scheduler.list({ prefix: name, limit: 2 })).jobs;
      if (meant && !another) error.message += ` Did you mean ${show(meant.name)}?`;
      throw error;
    }
  });
}
