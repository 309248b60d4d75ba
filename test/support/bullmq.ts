import { randomUUID } from 'node:crypto';
import { createPostgresBackend, Queue } from 'bullmq';
import { bullmq } from 'tickwright/bullmq';
import { afterAll, beforeAll, describe, onTestFinished } from 'vitest';
import { fleetOn } from './fleet.js';
import { watchedScheduler } from './schedulers.js';
import { SERVERS } from './servers.mjs';

export const QUICK_LOCKS = { lockDuration: 2000, stalledInterval: 300 };

/** Defines the same tests for each kind of server. `server` is filled in before they run. */
export function onEachServer(defineTests) {
  describe.each(Object.keys(SERVERS))('on %s', (kind) => {
    const server = {};
    beforeAll(async () => void Object.assign(server, await SERVERS[kind]()));
    afterAll(() => server.destroy?.());
    defineTests(server, kind);
  });
}

/** A new store, worker processes for it, and a scheduler that only reads and manages it. */
export function setUpOn(server, timings = QUICK_LOCKS) {
  const store = { connection: server.url, name: randomUUID(), ...timings };
  return { store, fleet: fleetOn(store), reader: watchedScheduler({ backend: bullmq(store) }).scheduler };
}

/** One of a store's queues, as BullMQ shows it. */
export function queueOf({ connection, name }, suffix) {
  const queue = connection.startsWith('redis')
    ? new Queue(`${name}.${suffix}`, { connection: { url: connection } })
    : new Queue(
        `${name}.${suffix}`,
        { connection: { connectionString: connection, migrate: true } },
        createPostgresBackend,
      );
  onTestFinished(() => queue.close());
  // A connection that is still closing hears the server shut down.
  return queue.on('error', () => {});
}
