// A worker has a row, and a lock file beside the database. Its lease lasts for as long as the operating system holds
// that lock, so a process that is blocked is not taken for dead.
import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import type Driver from 'better-sqlite3';
import type { WorkerStore } from '../scheduler/store/worker-store.js';
import type { Connection } from './connection.js';
import { isLocked, removeLockFile, takeLock } from './lock-file.js';
import { POLL_INTERVAL } from './poll.js';
import type { Statements } from './statements.js';

const WORKER_ID = /^[0-9a-f]{16}$/;

function lockFileOf(realPath: string, worker: string): string {
  return `${realPath}-lock-${worker}`;
}

/** The workers' lock files that are beside the database, held or not. */
export function lockFilesBeside(realPath: string): string[] {
  const prefix = basename(lockFileOf(realPath, ''));
  return readdirSync(dirname(realPath))
    .filter((name) => name.startsWith(prefix) && WORKER_ID.test(name.slice(prefix.length)))
    .map((name) => lockFileOf(realPath, name.slice(prefix.length)));
}

function listed(sql: Statements): string[] {
  return sql.column('SELECT id FROM workers');
}

function unlist(sql: Statements, worker: string): void {
  const { changes } = sql.run('DELETE FROM workers WHERE id = ?', worker);
  if (changes > 0) sql.run('UPDATE store SET departures = departures + 1');
}

export function workerStore(connection: Connection): WorkerStore & { releaseLocks(): void } {
  const ownLocks = new Map<string, Driver.Database>();
  const fileOf = (worker: string): string => lockFileOf(connection.realPath, worker);
  const isAlive = (worker: string): boolean => ownLocks.has(worker) || isLocked(connection.driver, fileOf(worker));

  /** It needs the write lock, under which a new worker makes its file and locks it. */
  function removeUnheldFiles(): void {
    for (const file of lockFilesBeside(connection.realPath))
      if (!isLocked(connection.driver, file)) removeLockFile(file);
  }

  function release(worker: string): void {
    connection.files.delete(fileOf(worker));
    ownLocks.get(worker)?.close();
    ownLocks.delete(worker);
    removeLockFile(fileOf(worker));
  }

  return {
    leaseDuration: Infinity,
    rosterInterval: POLL_INTERVAL,

    async join() {
      const worker = randomBytes(8).toString('hex');
      try {
        await connection.write((sql) => {
          removeUnheldFiles();
          ownLocks.set(worker, takeLock(connection.driver, fileOf(worker)));
          connection.files.add(fileOf(worker));
          sql.run('INSERT INTO workers (id) VALUES (?)', worker);
        });
        return worker;
      } catch (error) {
        release(worker);
        throw error;
      }
    },

    renew: (worker) => connection.read((sql) => listed(sql).includes(worker)),

    leave(worker) {
      // If the write fails, the others find that the worker has lapsed.
      release(worker);
      return connection.write((sql) => unlist(sql, worker));
    },

    releaseLocks() {
      for (const worker of ownLocks.keys()) release(worker);
    },

    removeLapsed: () =>
      connection.write((sql) => {
        for (const worker of listed(sql)) if (!isAlive(worker)) unlist(sql, worker);
        removeUnheldFiles();
      }),

    roster: () =>
      connection.read((sql) => {
        const workers = listed(sql);
        const alive = workers.filter(isAlive);
        const [departures = 0] = sql.column<number>('SELECT departures FROM store');
        return { alive, hasLapsed: alive.length < workers.length, departures };
      }),

    departedHolders: () =>
      connection.read((sql) => {
        const holders = new Set(sql.distinct('jobs', 'workers').flatMap((workers) => workers.split(' ')));
        for (const worker of listed(sql)) holders.delete(worker);
        return [...holders];
      }),

    async advertise(worker, code) {
      await connection.write((sql) => sql.run('UPDATE workers SET code = ? WHERE id = ?', code, worker));
    },

    codeOf: (workers) =>
      connection.read((sql) =>
        workers.map((worker) => sql.column<string | null>('SELECT code FROM workers WHERE id = ?', worker)[0] ?? null),
      ),
  };
}
