import { randomUUID } from 'node:crypto';
import { bullmq } from 'tickwright/bullmq';
import { backendConformance } from '../scheduler/conformance.js';
import { durabilityConformance } from '../scheduler/durability.js';
import { onEachServer } from '../support/bullmq.js';

onEachServer((server) => {
  function newStore() {
    const name = randomUUID();
    return () => bullmq({ connection: server.url, name });
  }

  backendConformance(newStore);
  durabilityConformance(newStore);
});
