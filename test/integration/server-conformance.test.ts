import { randomUUID } from 'node:crypto';
import { backendConformance } from '../scheduler/conformance.js';
import { durabilityConformance } from '../scheduler/durability.js';
import { onEachServer } from '../support/on-servers.js';

onEachServer((server) => {
  function newStore() {
    const name = randomUUID();
    return () => server.backend({ connection: server.url, name });
  }

  backendConformance(newStore);
  durabilityConformance(newStore);
});
