import type { Job } from '../scheduler/model/job.js';
import type { Write } from '../scheduler/model/summary.js';
import type { ClaimResult, Decide, DirectStarts, Selector } from '../scheduler/store/store.js';
import { monotonic } from '../time/server-clock.js';
import type { Context } from './context.js';
import type { Heartbeat } from './heartbeat.js';
import type { Session } from './session.js';
import { type DueJobs, dueJobsFrom, takeDueJobs } from './sql/claim-jobs.js';
import type { ReadJob } from './sql/job-line.js';
import { discardWork } from './sql/transaction.js';
import { WriteBatch } from './write-batch.js';

/** A worker's claims. Each is one transaction, in which the server starts what it can and the engine decides the rest. */
export class Claims {
  /** Whether the last claim left jobs that were due. */
  private isBehind = false;
  /** Not after a claim that met a job which this process cannot run: one more of those would undo the next claim. */
  private startsDirectly = true;

  constructor(
    private readonly context: Context,
    private readonly heartbeat: Heartbeat,
  ) {}

  async claim(selector: Selector, limit: number, decide: Decide<Job>, direct: DirectStarts): Promise<ClaimResult> {
    const { context, heartbeat } = this;
    heartbeat.selector = selector;
    // The poll that follows a new lease looks for what is due.
    if (!heartbeat.lease.isHeld) return { nextWake: null };
    return context.connections.use((session) => {
      const [askedAt, { worker }] = [monotonic(), heartbeat.lease];
      const take = takeDueJobs(session, context.schema, selector, limit, {
        liveWorkers: heartbeat.liveWorkers.length,
        shares: !this.isBehind,
        starter: this.startsDirectly ? { worker, fullSince: direct.fullSince } : null,
      });
      const work = async (rows: string[]): Promise<ClaimResult> => {
        const due = dueJobsFrom(rows);
        context.clock.sample(due.now, askedAt);
        this.isBehind = due.nextWake === due.now;
        if (heartbeat.lease.isHeldBy(worker)) return this.decideAndWrite(session, due, decide, direct);
        await discardWork(session);
        return { nextWake: due.now };
      };
      return context.transaction(session, work, take);
    }, true);
  }

  private async decideAndWrite(
    session: Session,
    { jobs, now, nextWake }: DueJobs,
    decide: Decide<Job>,
    direct: DirectStarts,
  ): Promise<ClaimResult> {
    const writes: Write[] = [];
    const unknown: ReadJob[] = [];
    jobs.forEach((job, index) => {
      if (job.hasDirectStart) {
        if (!direct.accept(job, index)) unknown.push(job);
        return;
      }
      const write = decide(job, index);
      if (write) writes.push(write);
      else unknown.push(job);
    });
    this.startsDirectly = unknown.length === 0;
    if (unknown.some((job) => job.hasDirectStart)) {
      await discardWork(session);
      return { nextWake: now, lost: jobs.map(({ name }) => name) };
    }
    const { conflicts, hasGranted } = await new WriteBatch(this.context, writes).send(session);
    return {
      nextWake: hasGranted || conflicts.length > 0 ? now : nextWake,
      lost: conflicts.map(({ job }) => job.name),
    };
  }
}
