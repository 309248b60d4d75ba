import { addTo, totalOf } from '../../time/maps.js';
import { MINUTE, SECOND } from '../../time/units.js';
import { advance, isDueOnlyAfter } from '../model/advance.js';
import { Change, type Process } from '../model/change.js';
import { type Job, queueOf } from '../model/job.js';
import { toWrite, type Write } from '../model/write.js';
import type { Registry } from '../registry.js';
import { commitOf, type Refusals } from '../store/commit.js';
import { BATCH_SIZE, type QueueStatus, type Quota, type Store } from '../store/store.js';
import type { Places } from './admission.js';
import type { ClaimCommits } from './claim-commits.js';
import type { Tick } from './dispatcher.js';

// After this, a group runs with the members that this process has, sooner than not at all.
const LEAVE_GROUP_FOR = 5 * SECOND;
// Another process may have edited a job that this one could not run.
const SKIP_FOR = MINUTE;

export interface ClaimerParts {
  readonly store: Pick<Store, 'clock' | 'peek' | 'claim'>;
  readonly registry: Pick<Registry, 'queues' | 'canRun' | 'lacksMember' | 'hasDefaultLimit'>;
  readonly process: Process;
  readonly commits: ClaimCommits;
  /** Whether another process might have the members that this one lacks. */
  readonly isShared: boolean;
  /** Jobs that fall due after this time are left. It is `Infinity`, except during `runDue`. */
  dueBy(): number;
  metJobWithNoCode(): void;
}

/** Claims the jobs that are due, and applies `advance` to each. */
export class Claimer {
  /** When the jobs that are being skipped are to be looked at again. */
  skipsUntil = Infinity;
  /** The due jobs that this process cannot run or, under `runDue`, is to leave. */
  private readonly skipped = new Set<string>();
  /** The queues whose jobs have lately gone into lines. That takes no place, so they are claimed even with no room. */
  private readonly liningUp = new Set<string>();

  constructor(private readonly parts: ClaimerParts) {}

  skips(name: string): boolean {
    return this.skipped.has(name);
  }

  forgetSkipped(): void {
    this.skipped.clear();
    this.skipsUntil = Infinity;
  }

  peek(places: Places, workers: number): Promise<QueueStatus[]> {
    const { store, registry } = this.parts;
    if (this.skipsUntil <= store.clock.now()) this.forgetSkipped();
    // Counting further would not change what this worker takes.
    const countOf = (queue: string): number => Math.min(places.free(queue), BATCH_SIZE) * workers + 1;
    const queues = registry.queues.map((queue) => ({ queue, count: countOf(queue) }));
    return queues.length === 0 ? Promise.resolve([]) : store.peek(queues, [...this.skipped]);
  }

  claim(tick: Tick): Promise<Change[]> | null {
    const { store, commits } = this.parts;
    const quotas = this.quotasFor(tick);
    if (quotas.length === 0) return null;
    for (const { queue } of quotas) tick.foundWork.set(queue, tick.foundWork.get(queue) ?? false);
    const changes: Change[] = [];
    const claim = (): Promise<Refusals> =>
      store.claim(quotas, [...this.skipped], (jobs) => commitOf(this.advanceAll(jobs, tick, changes)));
    return commits.settle(changes, claim);
  }

  private quotasFor({ statuses, admitted, places }: Tick): Quota[] {
    const { registry, commits } = this.parts;
    const counts = new Map<string, number>();
    const due = statuses
      .filter(({ jobs }) => jobs.due > 0)
      .sort((a, b) => (a.jobs.dueSince ?? 0) - (b.jobs.dueSince ?? 0));
    for (const { queue } of due) addTo(counts, queue, Math.min(admitted.get(queue) ?? 0, places.free(queue)));

    const liningUp = due.filter(({ queue }) => this.liningUp.has(queue) || registry.hasDefaultLimit(queue));
    const spare = BATCH_SIZE - totalOf(counts);
    for (const { queue } of liningUp) addTo(counts, queue, Math.floor(spare / liningUp.length));
    const bytes = Math.ceil(commits.bytes / counts.size);
    return [...counts].map(([queue, count]) => ({ queue, count, bytes }));
  }

  /** It adds the change of each write to `changes`. */
  private advanceAll(jobs: readonly Job[], tick: Tick, changes: Change[]): Write[] {
    const { store, process } = this.parts;
    const now = store.clock.now();
    const startsLeft = new Map(tick.admitted);
    const outOfRoom = new Set<string>();
    const writes: Write[] = [];
    for (const job of jobs) {
      const queue = queueOf(job);
      tick.foundWork.set(queue, true);
      if (!this.takes(job, now)) continue;
      const change = new Change(job.name, job, now, process);
      advance(change, { startedAt: tick.startedAt, wokenAt: tick.wokenAt(queue, now) });
      if (change.started) {
        if ((startsLeft.get(queue) ?? 0) === 0 || tick.places.free(queue) === 0) {
          outOfRoom.add(queue);
          continue;
        }
        addTo(startsLeft, queue, -1);
        tick.places.take(queue);
      }
      const write = toWrite(change) as Write;
      if (write.joinsLine) this.liningUp.add(queue);
      writes.push(write);
      changes.push(change);
    }
    for (const queue of outOfRoom) this.liningUp.delete(queue);
    return writes;
  }

  /** Whether this process has the code for the job, and is to run it now. If not, the job is left out of its claims for a while. */
  private takes(job: Job, now: number): boolean {
    const { registry, isShared } = this.parts;
    const { position, updatedAt } = job.progress;
    if (this.parts.dueBy() < now && isDueOnlyAfter(job, this.parts.dueBy())) {
      this.skipped.add(job.name);
      return false;
    }
    const dueAt = position.next !== null && position.next <= now ? position.next : updatedAt;
    const leavesGroup = isShared && now < dueAt + LEAVE_GROUP_FOR && registry.lacksMember(job);
    if (!leavesGroup && registry.canRun(job)) return true;
    this.skipped.add(job.name);
    this.skipsUntil = Math.min(this.skipsUntil, leavesGroup ? dueAt + LEAVE_GROUP_FOR : now + SKIP_FOR);
    if (!leavesGroup) this.parts.metJobWithNoCode();
    return false;
  }
}
