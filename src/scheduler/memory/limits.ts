import { addTo, entryOf } from '../../time/maps.js';
import type { LimitPause } from '../model/change.js';
import { newToken } from '../model/job.js';
import type { JobIndex } from '../model/write.js';
import type { LimitWrite, LineWake, LineWrite } from '../store/commit.js';
import type { LimitRecord, LineQuery } from '../store/limit-store.js';
import { frontOfLine, type LineWalk } from '../store/line-front.js';
import { compareText, SortedList } from './sorted-list.js';
import { WakeQueue, type Waking } from './wake-queue.js';

interface Line extends Waking<Line> {
  readonly key: string;
  readonly queue: string;
  version: number;
}

interface Waiter {
  readonly queue: string;
  readonly tenant: string;
  readonly queuedAt: number;
  readonly name: string;
}

/** All that is kept under one key. */
interface Limit {
  record: Pick<LimitRecord, 'version' | 'state' | 'pausedUntil'>;
  readonly lines: Map<string, Line>;
  readonly running: Map<string, number>;
  readonly waiters: SortedList<Waiter>;
}

const NO_RECORD = { version: 0, state: null, pausedUntil: 0 };

function inLineOrder(a: Waiter, b: Waiter): number {
  return (
    compareText(a.queue, b.queue) ||
    compareText(a.tenant, b.tenant) ||
    a.queuedAt - b.queuedAt ||
    compareText(a.name, b.name)
  );
}

function newLimit(): Limit {
  return { record: NO_RECORD, lines: new Map(), running: new Map(), waiters: new SortedList(inLineOrder) };
}

/** The limits of the memory store: their records, their lines, and the indexes of the jobs that are under them. */
export class Limits {
  private readonly limits = new Map<string, Limit>();
  private readonly wakeQueues = new Map<string, WakeQueue<Line>>();

  wakeQueue(queue: string): WakeQueue<Line> {
    return entryOf(this.wakeQueues, queue, () => new WakeQueue());
  }

  /** @param sign - 1 adds the job to the indexes, and -1 takes it out. */
  indexJob(name: string, { limitKey, queue, tenant, places, queuedAt }: JobIndex, sign: 1 | -1): void {
    if (limitKey === null) return;
    this.change(limitKey, ({ running, waiters }) => {
      addTo(running, tenant, sign * places);
      if (queuedAt === null) return;
      if (sign === 1) waiters.add({ queue, tenant, queuedAt, name });
      else waiters.delete({ queue, tenant, queuedAt, name });
    });
  }

  /** Whether the write was made. */
  write({ key, oldVersion, version, state }: LimitWrite): boolean {
    if ((this.limits.get(key)?.record.version ?? 0) !== oldVersion) return false;
    this.change(key, (limit) => {
      limit.record = state === null ? NO_RECORD : { ...limit.record, version, state };
    });
    return true;
  }

  pause({ key, until }: LimitPause): void {
    this.change(key, (limit) => {
      limit.record = { ...limit.record, version: newToken(), pausedUntil: Math.max(limit.record.pausedUntil, until) };
    });
  }

  writeLine({ key, queue, version, wakeAt }: LineWrite): void {
    this.change(key, ({ lines }) => {
      const line = lines.get(queue);
      if (line?.version !== version) return;
      this.wakeQueue(queue).set(line, wakeAt);
      if (wakeAt === null) lines.delete(queue);
    });
  }

  wake(wake: LineWake, now: number): void {
    for (const line of this.linesFor(wake)) {
      line.version = newToken();
      if ((line.wake?.time ?? Infinity) > now) this.wakeQueue(line.queue).set(line, now);
    }
  }

  claim(quotas: readonly { queue: string; count: number }[], now: number, until: number): LimitRecord[] {
    const claimed = new Set(quotas.flatMap(({ queue, count }) => this.wakeQueue(queue).take(now, count)));
    for (const line of claimed) {
      line.version = newToken();
      this.wakeQueue(line.queue).set(line, until);
    }
    const keys = new Set([...claimed].map(({ key }) => key));
    return [...keys].map((key) => this.read(key, claimed));
  }

  read(key: string, claimed?: ReadonlySet<Line>): LimitRecord {
    const { record, running, lines } = this.limits.get(key) ?? newLimit();
    return {
      key,
      ...record,
      running: new Map(running),
      lines: [...lines.values()].map((line) => ({
        queue: line.queue,
        wakeAt: line.wake?.time ?? 0,
        version: line.version,
        isClaimed: claimed?.has(line) ?? false,
      })),
    };
  }

  /** The names at the front of a line. */
  front(query: LineQuery, skip: ReadonlySet<string>): string[] {
    const { waiters } = this.limits.get(query.key) ?? newLimit();
    return frontOfLine(query, walkOf(waiters, query.queue, skip));
  }

  private linesFor({ key, queue }: LineWake): Line[] {
    if (key === undefined) return [...this.limits.values()].flatMap(({ lines }) => lines.get(queue) ?? []);
    if (queue === undefined) return [...(this.limits.get(key)?.lines.values() ?? [])];
    const { lines } = entryOf(this.limits, key, newLimit);
    return [entryOf(lines, queue, () => ({ key, queue, version: 0, wake: null, isDue: false }))];
  }

  /** A key that is left with nothing under it is forgotten. */
  private change(key: string, alter: (limit: Limit) => void): void {
    const limit = entryOf(this.limits, key, newLimit);
    alter(limit);
    const isEmpty = limit.record === NO_RECORD && limit.lines.size + limit.running.size === 0 && limit.waiters.isEmpty;
    if (isEmpty) this.limits.delete(key);
  }
}

function walkOf(waiters: SortedList<Waiter>, queue: string, skip: ReadonlySet<string>): LineWalk {
  return function* (tenant, from) {
    const isPassed = (other: string): boolean => other < tenant || (other === tenant && from === 'after');
    for (const waiter of waiters.from((other) =>
      other.queue === queue ? isPassed(other.tenant) : other.queue < queue,
    )) {
      if (waiter.queue !== queue) return;
      if (!skip.has(waiter.name)) yield waiter;
    }
  };
}
