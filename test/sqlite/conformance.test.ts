import { join } from 'node:path';
import { sqlite } from 'tickwright/sqlite';
import { backendConformance } from '../scheduler/conformance.js';
import { durabilityConformance } from '../scheduler/durability.js';
import { scratchFolder } from '../support/processes.js';

function newStore() {
  const file = join(scratchFolder(), 'jobs.db');
  return () => sqlite(file);
}

backendConformance(newStore);
durabilityConformance(newStore);
