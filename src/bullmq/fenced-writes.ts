import type { Queue } from './link.js';

export type QueueName = Pick<Queue<never>, 'name' | 'toKey'>;

/** BullMQ's lock on an active job. */
export interface Lock {
  readonly queue: QueueName;
  readonly id: string;
  readonly token: string;
}

/** It is left out if the record has another name by then: a run can outlast its job, and a new job take its place. */
export type LogRow = readonly [recordId: string, recordName: string, text: string];

/**
 * BullMQ's own writes take no lock into account, and checking first is not enough: the process can be blocked, or the
 * request held up, between the check and the write. So the server does each of these whole, and only under the lock.
 * Each says whether it was done.
 */
export interface FencedWrites {
  /** Replaces the locked job's data and adds to the logs of records, unless it has as many `saves` already. */
  saveTurn(lock: Lock, data: { saves: number }, rows: readonly LogRow[], rowsKept: number): Promise<boolean>;
  setRecord(lock: Lock, id: string, name: string, data: object): Promise<boolean>;
  removeRecord(lock: Lock, id: string): Promise<boolean>;
}
