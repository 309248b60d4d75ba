/**
 * Jobs that survive restarts and crashes, with no server.
 *
 * @module tickwright/sqlite
 */
import { resolve } from 'node:path';
import { checkName, invalid } from '../errors/checks.js';
import { type Backend, backendOf } from '../scheduler/store/store.js';
import { sqliteStore } from './sqlite-store.js';

/** A backend on one SQLite file, which several processes on one machine may share. It needs `better-sqlite3`. */
export function sqlite(path: string): Backend {
  if (checkName('The path', path) === ':memory:')
    throw invalid('The path', 'a file (for memory, leave the backend out)', path);
  const file = resolve(path);
  return backendOf(true, (host) => sqliteStore(file, host));
}
