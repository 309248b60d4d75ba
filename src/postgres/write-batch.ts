import type { Write } from '../scheduler/model/summary.js';
import type { Context } from './context.js';
import { noticeOf } from './notices.js';
import type { Session } from './session.js';
import { DELETE_JOBS } from './sql/delete-jobs.js';
import { deferGrants, grantPermits } from './sql/grant-permits.js';
import { INSERT_JOBS } from './sql/insert-jobs.js';
import { UPDATE_JOBS, UPDATE_PROGRESS } from './sql/update-jobs.js';
import { callsFor, sendCall, type WriteCall } from './sql/write-function.js';

// Longer than the store's own transactions take, and shorter than the server waits before it looks for a deadlock.
const PATIENCE = '200ms';

export interface Written {
  /** The writes that were not made, because their jobs had changed. */
  readonly conflicts: readonly Write[];
  /** Whether a job gained a permit, and so is due. */
  readonly hasGranted: boolean;
}

const altersMoreThanProgress = (write: Write): boolean => write.isNewSpec || write.clearsHistory;

function callsThatMake(writes: readonly Write[]): WriteCall[] {
  const [updates, deletions, inserts]: [Write[], Write[], Write[]] = [[], [], []];
  for (const write of writes) (write.isDeletion ? deletions : write.oldVersion === 0 ? inserts : updates).push(write);
  return [
    ...callsFor(updates.some(altersMoreThanProgress) ? UPDATE_JOBS : UPDATE_PROGRESS, updates),
    ...callsFor(DELETE_JOBS, deletions),
    ...callsFor(INSERT_JOBS, inserts),
  ];
}

/** A new job that has not joined the line changes nothing about its limit. */
function bearsOnLimit({ limitKeys, oldVersion, job }: Write): boolean {
  return limitKeys.length > 0 && (oldVersion !== 0 || job.queuedAt !== null);
}

/** Some writes, as the statements that make them and then grant permits. */
export class WriteBatch {
  private readonly calls: WriteCall[];
  private readonly limitKeys: string[];

  constructor(
    private readonly context: Context,
    writes: readonly Write[],
  ) {
    this.calls = callsThatMake(writes);
    this.limitKeys = [...new Set(writes.filter(bearsOnLimit).flatMap(({ limitKeys }) => limitKeys))];
  }

  /** Whether it needs no transaction around it. */
  get isOneStatement(): boolean {
    return this.calls.length <= 1 && this.limitKeys.length === 0;
  }

  /**
   * Makes each write whose job still has its old version.
   *
   * @param isJoined - Whether the session is in the application's transaction, which a short wait must not fail.
   */
  async send(session: Session, isJoined = false, patience = PATIENCE): Promise<Written> {
    const { schema, host, clock, sender } = this.context;
    const conflicts: Write[] = [];
    for (const call of this.calls) {
      const settings = {
        historyLimit: host.historyLimit,
        patience: isJoined ? null : patience,
        // This process too needs to be told when the application commits.
        notice: noticeOf(call.writes, isJoined ? '' : sender, clock.now()),
      };
      conflicts.push(...(await sendCall(session, schema, call, settings)));
    }
    if (this.limitKeys.length === 0) return { conflicts, hasGranted: false };
    if (isJoined) await deferGrants(session, schema, this.limitKeys);
    return { conflicts, hasGranted: !isJoined && (await grantPermits(session, schema, this.limitKeys, sender)) };
  }
}
