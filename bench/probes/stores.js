import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bullmq } from 'tickwright/bullmq';
import { postgres } from 'tickwright/postgres';
import { sqlite } from 'tickwright/sqlite';
import { SERVERS } from '../../test/support/servers.mjs';

/** Gives the work a new store of this kind: its backend, its `store` in a settings file, and an empty folder. */
export async function withStore(kind, work) {
  const folder = mkdtempSync(join(tmpdir(), 'tickwright-'));
  const server = await SERVERS[kind]?.({ persistent: false });
  const [file, url] = [join(folder, 'jobs.db'), server?.url];
  const stores = {
    memory: () => ({}),
    SQLite: () => ({ backend: sqlite(file), settings: { sqlite: file } }),
    Redis: () => ({ backend: bullmq({ connection: url }), settings: { bullmq: { url } } }),
    PostgreSQL: () => ({ backend: postgres({ connection: url }), settings: { postgres: { url } } }),
  };
  try {
    return await work({ folder, ...stores[kind]() });
  } finally {
    await server?.destroy();
    rmSync(folder, { recursive: true });
  }
}
