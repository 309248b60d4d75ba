import type { Write } from '../scheduler/model/summary.js';
import { writeJob } from './jobs.js';
import { grantPermits } from './permits.js';
import type { Statements } from './statements.js';

/** The writes of one transaction. It keeps only what is needed at the end, so each is garbage as soon as it is made. */
export class Batch {
  earliestWake = Infinity;
  private readonly limitKeys = new Set<string>();

  constructor(
    private readonly sql: Statements,
    private readonly historyLimit: number,
  ) {}

  /** Whether the write was made. */
  write(write: Write | null): boolean {
    if (write === null || !writeJob(this.sql, write, this.historyLimit)) return false;
    this.earliestWake = Math.min(this.earliestWake, write.wakeAt ?? Infinity);
    for (const key of write.limitKeys) this.limitKeys.add(key);
    return true;
  }

  /** Whether a job gained a permit. */
  grantPermits(now: number): boolean {
    return grantPermits(this.sql, this.limitKeys, now);
  }
}
