import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe } from 'vitest';
import { fleetOn } from './fleet.js';
import { watchedScheduler } from './schedulers.js';
import { SERVERS } from './servers.mjs';

const LAYERS = { Redis: 'bullmq', PostgreSQL: 'postgres' };

export const QUICK_LOCK = 1500;
/** For tests in which no worker may be taken for dead, however busy the machine. */
export const LONG_LOCK = 30_000;

/** Defines tests for one kind of server. `server` is filled in before they run, and `server.backend` makes a backend. */
export function onServer(kind, defineTests) {
  describe(`on ${kind}`, () => {
    const server = { kind };
    beforeAll(async () => {
      const layer = await import(`../../src/${LAYERS[kind]}/index.ts`);
      Object.assign(server, await SERVERS[kind](), { backend: layer[LAYERS[kind]] });
    });
    afterAll(() => server.destroy?.());
    defineTests(server);
  });
}

export function onEachServer(defineTests) {
  for (const kind of Object.keys(LAYERS)) onServer(kind, defineTests);
}

/** The options of a new store. */
export function storeOn({ kind, url }, lockDuration = QUICK_LOCK) {
  return { connection: url, name: randomUUID(), lockDuration, ...(kind === 'Redis' && { stalledInterval: 200 }) };
}

/** A new store, worker processes for it, and a scheduler that only reads and manages it. */
export function setUpOn(server, lockDuration = QUICK_LOCK) {
  const store = storeOn(server, lockDuration);
  const schedulerOn = (connection = server.url, options = {}) =>
    watchedScheduler({ backend: server.backend({ ...store, connection }), ...options });
  return { store, fleet: fleetOn(store), reader: schedulerOn().scheduler, schedulerOn };
}
