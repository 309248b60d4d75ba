import type { Write } from '../scheduler/model/summary.js';
import type { Context } from './context.js';
import { noticeOf } from './notices.js';
import type { Session } from './session.js';
import { DELETE_JOBS } from './sql/delete-jobs.js';
import { deferGrants, grantPermits } from './sql/grant-permits.js';
import { INSERT_JOBS } from './sql/insert-jobs.js';
import { UPDATE_JOBS } from './sql/update-jobs.js';
import { callWrite, type WriteFunction } from './sql/write-function.js';

// Longer than the store's own transactions take, and shorter than the server waits before it looks for a deadlock.
const PATIENCE = '100ms';

export interface Written {
  /** The writes that were not made, because their jobs had changed. */
  readonly conflicts: readonly Write[];
  /** Whether a job gained a permit, and so is due. */
  readonly hasGranted: boolean;
}

function functionFor({ isDeletion, oldVersion }: Write): WriteFunction {
  return isDeletion ? DELETE_JOBS : oldVersion === 0 ? INSERT_JOBS : UPDATE_JOBS;
}

/** A new job that has not joined the line changes nothing about its limit. */
function limitKeysOf({ limitKeys, oldVersion, job }: Write): readonly string[] {
  return limitKeys.length > 0 && oldVersion === 0 && job.queuedAt === null ? [] : limitKeys;
}

/** Whether `writeJobs` needs no transaction around it. */
export function isOneStatement(writes: readonly Write[]): boolean {
  const kind = writes[0] && functionFor(writes[0]);
  return writes.every((write) => functionFor(write) === kind && limitKeysOf(write).length === 0);
}

/**
 * Makes each write whose job still has its old version, and then grants permits.
 *
 * @param isJoined - Whether the session is in the application's transaction, which must not be failed for a short wait.
 */
export async function writeJobs(
  { schema, host, clock, sender }: Context,
  session: Session,
  writes: readonly Write[],
  isJoined = false,
): Promise<Written> {
  const conflicts: Write[] = [];
  for (const kind of [UPDATE_JOBS, DELETE_JOBS, INSERT_JOBS]) {
    const ofKind = writes.filter((write) => functionFor(write) === kind);
    if (ofKind.length === 0) continue;
    const settings = {
      historyLimit: host.historyLimit,
      patience: isJoined ? null : PATIENCE,
      // This process too needs to be told when the application commits.
      notice: noticeOf(ofKind, isJoined ? '' : sender, clock.now()),
    };
    conflicts.push(...(await callWrite(session, schema, kind, ofKind, settings)));
  }
  const keys = new Set<string>();
  for (const write of writes) for (const key of limitKeysOf(write)) keys.add(key);
  if (keys.size > 0 && isJoined) await deferGrants(session, schema, [...keys]);
  return {
    conflicts,
    hasGranted: keys.size > 0 && !isJoined && (await grantPermits(session, schema, [...keys], sender)),
  };
}
