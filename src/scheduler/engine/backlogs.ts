import type { QueueStatus } from '../store/store.js';
import type { Demand, Places } from './admission.js';

// What is due and cannot be had is most often in another worker's claim, but may be in a long transaction.
const SHORTEST_PASS_OVER = 10;
const LONGEST_PASS_OVER = 250;

function dueSinceOf({ jobs, lines }: QueueStatus): number {
  return Math.min(jobs.dueSince ?? Infinity, lines.dueSince ?? Infinity);
}

/** What the dispatcher remembers about each queue from one look at the store to the next. */
export class Backlogs {
  /** Whether anything was due at the last look. */
  hasAny = false;
  private statuses: readonly QueueStatus[] = [];
  private lookedAt = -Infinity;
  /** For each queue with due jobs, when this worker found the first of those that it has not yet got through. */
  private foundAt = new Map<string, number>();
  /** The queues that have due jobs and no room. The dispatcher does not wake for their later jobs. */
  private readonly stuck = new Set<string>();
  /** For each queue, how many places had been given out when it last had one. */
  private readonly lastServed = new Map<string, number>();
  private placesGiven = 0;
  private readonly passedOverUntil = new Map<string, number>();
  /** When the latest tick began, until it has succeeded. */
  private triedAt: number | null = null;

  reset(): void {
    this.hasAny = false;
    this.foundAt.clear();
    this.passedOverUntil.clear();
  }

  /** Jobs that a failed tick was the first to find have waited for the store, and not for room. So they are found anew. */
  tickBegins(now: number): void {
    for (const [queue, time] of this.foundAt) if (time >= (this.triedAt ?? Infinity)) this.foundAt.delete(queue);
    this.triedAt = now;
  }

  tickSucceeded(): void {
    this.triedAt = null;
  }

  /** Takes in a look at the store, and gives what each queue asks for. */
  update(statuses: readonly QueueStatus[], workers: number, now: number): Demand[] {
    const foundBefore = this.foundAt;
    const demands: Demand[] = [];
    this.foundAt = new Map();
    for (const status of statuses) {
      const { queue, jobs, lines } = status;
      const hasWaited = (jobs.dueSince ?? Infinity) <= this.lookedAt || this.stuck.has(queue);
      const isLeftOver = hasWaited && foundBefore.has(queue);
      if (jobs.due > 0) this.foundAt.set(queue, isLeftOver ? (foundBefore.get(queue) ?? now) : now);
      if (jobs.due + lines.due === 0 || (this.passedOverUntil.get(queue) ?? now) > now) continue;
      // Every worker wakes for jobs that have just fallen due, so at first each takes only its share.
      const share = isLeftOver ? jobs.due : Math.ceil(jobs.due / workers);
      // There is no telling how many runs a line will start.
      const wanted = lines.due > 0 ? Infinity : share;
      demands.push({ queue, wanted, lastServed: this.lastServed.get(queue) ?? 0, dueSince: dueSinceOf(status) });
    }
    this.stuck.clear();
    this.statuses = statuses;
    this.lookedAt = now;
    this.hasAny = statuses.some(({ jobs, lines }) => jobs.due + lines.due > 0);
    return demands;
  }

  served(queue: string): void {
    this.lastServed.set(queue, ++this.placesGiven);
  }

  /** When this worker could first have claimed from the queue, had it had room. */
  wokenAt(queue: string, now: number): number {
    return Math.min(this.foundAt.get(queue) ?? now, now);
  }

  /** The queue gave nothing of what was due, so its places go to the others for a moment. */
  passOver(status: QueueStatus, now: number): void {
    const wait = Math.min(Math.max(now - dueSinceOf(status), SHORTEST_PASS_OVER), LONGEST_PASS_OVER);
    this.passedOverUntil.set(status.queue, Math.min(now + wait, status.jobs.nextWake ?? Infinity));
  }

  /** When to look again, if no run ends before then. */
  nextWake(places: Places): number {
    let earliest = Infinity;
    for (const { queue, jobs, lines } of this.statuses) {
      const passedOverUntil = this.passedOverUntil.get(queue) ?? -Infinity;
      if (passedOverUntil > this.lookedAt) earliest = Math.min(earliest, passedOverUntil);
      if (jobs.due > 0 && places.free(queue) === 0) this.stuck.add(queue);
      else earliest = Math.min(earliest, jobs.nextWake ?? Infinity);
      earliest = Math.min(earliest, lines.nextWake ?? Infinity);
    }
    return earliest;
  }

  clockSetBack(step: number): void {
    this.lookedAt -= step;
    this.passedOverUntil.clear();
    for (const [queue, time] of this.foundAt) this.foundAt.set(queue, time - step);
  }
}
