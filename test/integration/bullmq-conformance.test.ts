import { randomUUID } from 'node:crypto';
import { bullmq } from 'tickwright/bullmq';
import { afterAll, beforeAll, describe } from 'vitest';
import { backendConformance } from '../scheduler/conformance.js';
import { durabilityConformance } from '../scheduler/durability.js';
import { SERVERS } from '../support/servers.mjs';

describe.each(Object.keys(SERVERS))('on %s', (kind) => {
  let server;
  beforeAll(async () => void (server = await SERVERS[kind]()));
  afterAll(() => server?.destroy());

  function newStore() {
    const name = randomUUID();
    return () => bullmq({ connection: server.url, name });
  }

  backendConformance(newStore);
  durabilityConformance(newStore);
});
