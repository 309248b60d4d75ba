import { MINUTE, SECOND } from '../../time/units.js';
import { advance, type Claim } from '../model/advance.js';
import { Change } from '../model/change.js';
import { release } from '../model/complete.js';
import type { Job } from '../model/job.js';
import { toWrite, type Write } from '../model/summary.js';
import type { ClaimResult } from '../store/store.js';
import type { Engine } from './engine.js';

// After this, a group runs with the members that this process has, sooner than not at all.
const LEAVE_GROUP_FOR = 5 * SECOND;
// Another process may have edited a job that this one could not run.
const SKIP_FOR = MINUTE;

/** Makes each claim for the dispatcher, and keeps out of it the jobs that this process cannot run. */
export class Claimer {
  private selector: { queues: string[]; skip: Set<string>; until: number } | null = null;

  constructor(
    private readonly engine: Engine,
    private readonly circumstances: Claim,
  ) {}

  /** When the jobs that are being skipped are to be looked at again. */
  get skipsUntil(): number {
    return this.selector?.until ?? Infinity;
  }

  skips(name: string): boolean {
    return this.selector?.skip.has(name) === true;
  }

  codeChanged(): void {
    this.selector = null;
  }

  /** One transaction: takes the jobs that are due, and applies `advance` to each. It fills `changes` in their order. */
  async claim(limit: number, changes: (Change | undefined)[]): Promise<ClaimResult> {
    const { store, process, registry } = this.engine;
    if (this.selector === null || this.selector.until <= this.engine.now())
      this.selector = { queues: ['', ...registry.handlers.keys()], skip: new Set(), until: Infinity };
    let now: number | undefined;
    const take = (job: Job, index: number): Change | undefined => {
      now ??= store.clock.now();
      return (changes[index] = this.takes(job, now) ? new Change(job.name, job, now, process) : undefined);
    };
    const decide = (job: Job, index: number): Write | null => {
      const change = take(job, index);
      if (change === undefined) return null;
      advance(change, this.circumstances);
      return toWrite(change);
    };
    const accept = (job: Job, index: number): boolean => {
      const change = take(job, index);
      if (change) change.started = job.progress.runs[0] ?? null;
      return change !== undefined;
    };
    try {
      const { fullSince } = this.circumstances;
      const result = await store.claim(this.selector, limit, decide, { fullSince, accept });
      const lost = new Set(result.lost);
      if (lost.size > 0)
        changes.forEach((change, index) => lost.has(change?.job.name ?? '') && (changes[index] = undefined));
      return result;
    } catch (error) {
      for (const change of changes) if (change) this.giveBack(change);
      throw error;
    }
  }

  /** A claim that failed may have landed though its answer was lost. Left at that, its run would never be made. */
  private giveBack(claimed: Change): void {
    const { results, reporter } = this.engine;
    let hasLanded = false;
    results.submit({
      name: claimed.job.name,
      step(change) {
        hasLanded ||= claimed.job.version !== claimed.oldVersion && claimed.showsIn(change.job);
        release(change, claimed.started?.token);
      },
      settle(failure) {
        if (failure) reporter.storageFault(failure.error);
        if (hasLanded) reporter.announce(claimed);
      },
    });
  }

  /** Whether this process has the code for the job. If not, the job is left out of its claims for a while. */
  private takes(job: Job, now: number): boolean {
    const { selector, engine } = this;
    const { position, updatedAt } = job.progress;
    const leaveUntil = (position.next !== null && position.next <= now ? position.next : updatedAt) + LEAVE_GROUP_FOR;
    const leavesGroup = engine.isDurable && now < leaveUntil && engine.registry.lacksMember(job);
    if (!leavesGroup && engine.registry.canRun(job)) return true;
    if (selector === null) return false;
    selector.skip.add(job.name);
    if (!leavesGroup) engine.codeWatch.checkSoon();
    selector.until = Math.min(selector.until, leavesGroup ? leaveUntil : now + SKIP_FOR);
    return false;
  }
}
