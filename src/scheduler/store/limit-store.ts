// The records of limits. A run that needs a place waits in a line, which belongs to one limit and one queue. Who is in
// a line, and who holds a place, is known only from the jobs' own indexes, so nothing can leak.
import type { Job } from '../model/job.js';

/** A line's record says when the line is next to be looked at. */
export interface LineRecord {
  readonly queue: string;
  readonly wakeAt: number;
  readonly version: number;
  /** Whether the call that gives this record has claimed the line. */
  readonly isClaimed: boolean;
}

/** All of it is read at one moment, or else the version is read first. */
export interface LimitRecord {
  readonly key: string;
  /** 0 if the limit has no record. */
  readonly version: number;
  /** A short text of the engine's. */
  readonly state: string | null;
  /** 0 if it has never been paused. */
  readonly pausedUntil: number;
  /** For each tenant that has any, the sum of `places` over the jobs with this key. */
  readonly running: ReadonlyMap<string, number>;
  /** Every line that has this key. */
  readonly lines: readonly LineRecord[];
}

/** Asks for the front of one line: some of its tenants, and the first few jobs of each. */
export interface LineQuery {
  readonly key: string;
  readonly queue: string;
  /** Tenants are taken in order from the first after this one, going round to the start. Null begins at the start. */
  readonly afterTenant: string | null;
  readonly exceptTenants: readonly string[];
  /** The most tenants. */
  readonly count: number;
  /** Of each tenant it takes `count` divided by the number of tenants found, rounded up, but no more than this. */
  readonly perTenant: number;
}

export interface LimitStore {
  /**
   * Takes the earliest due lines of each queue: each gets a new version, and `until` as its wake time. Then it reads
   * their limits, and gives each once. So if the claim comes to nothing, the lines fall due again.
   */
  claimLines(quotas: readonly { queue: string; count: number }[], until: number): Promise<LimitRecord[]>;
  /** Gives one for each key, in turn. */
  readLimits(keys: readonly string[]): Promise<LimitRecord[]>;
  /**
   * Answers each query in turn. A tenant's jobs are in order of `queuedAt`, and then of name. Once the jobs have passed
   * `bytes` in all, it stops: the answer that it is at has at least one, and later queries get no answer.
   *
   * @param skip - Jobs to be left out, as if they were not in line.
   */
  readLines(queries: readonly LineQuery[], skip: readonly string[], bytes: number): Promise<Job[][]>;
}
