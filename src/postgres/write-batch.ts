import type { Write } from '../scheduler/model/summary.js';
import type { Context } from './context.js';
import { noticeOf } from './notices.js';
import type { Session } from './session.js';
import { DELETE_JOBS } from './sql/delete-jobs.js';
import { deferGrants, grantPermits } from './sql/grant-permits.js';
import { INSERT_JOBS } from './sql/insert-jobs.js';
import { UPDATE_JOBS } from './sql/update-jobs.js';
import { callsFor, sendCall, type WriteCall, type WriteFunction } from './sql/write-function.js';

// Longer than the store's own transactions take, and shorter than the server waits before it looks for a deadlock.
const PATIENCE = '200ms';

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
    this.calls = [UPDATE_JOBS, DELETE_JOBS, INSERT_JOBS].flatMap((kind) =>
      callsFor(
        kind,
        writes.filter((write) => functionFor(write) === kind),
      ),
    );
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
