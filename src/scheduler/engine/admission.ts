// Shares the places under `concurrency` among the queues. It does no I/O.
import { addTo } from '../../time/maps.js';
import { CODE_QUEUE } from '../model/job.js';

/** The places that are free in one process at one moment. */
export class Places {
  private readonly running: Map<string, number>;

  /**
   * @param total - How many more runs the scheduler's own `concurrency` allows.
   * @param concurrencyOf - The most runs that one queue may have in flight.
   */
  constructor(
    private total: number,
    running: ReadonlyMap<string, number>,
    private readonly concurrencyOf: (queue: string) => number,
  ) {
    this.running = new Map(running);
  }

  get freeInAll(): number {
    return this.total;
  }

  inFlight(queue: string): number {
    return this.running.get(queue) ?? 0;
  }

  free(queue: string): number {
    return Math.max(Math.min(this.total, this.concurrencyOf(queue) - this.inFlight(queue)), 0);
  }

  take(queue: string): void {
    this.total--;
    addTo(this.running, queue, 1);
  }
}

export interface Demand {
  readonly queue: string;
  /** How many runs it could start. */
  readonly wanted: number;
  /** It is higher for a queue that has had a place more lately. */
  readonly lastServed: number;
  readonly dueSince: number;
}

/**
 * How many runs each queue may start, of `most` in all. Each place goes to the queue with the fewest runs in flight or,
 * among equals, to the one that has gone longest without one.
 */
export function admit(demands: readonly Demand[], places: Places, most: number): Map<string, number> {
  const admitted = new Map<string, number>();
  const waiting = demands
    .toSorted((a, b) => a.lastServed - b.lastServed || a.dueSince - b.dueSince)
    .map(({ queue, wanted }) => ({ queue, left: Math.min(wanted, places.free(queue)), load: loadOf(queue, places) }));
  for (let room = Math.min(places.freeInAll, most); room > 0; room--) {
    let next: (typeof waiting)[number] | undefined;
    for (const each of waiting) if (each.left > 0 && each.load < (next?.load ?? Infinity)) next = each;
    if (next === undefined) break;
    next.left--;
    if (next.queue !== CODE_QUEUE) next.load++;
    addTo(admitted, next.queue, 1);
  }
  return admitted;
}

/** Each job from `add` counts as a handler of its own, and one that is due has seldom any run in flight. */
function loadOf(queue: string, places: Places): number {
  return queue === CODE_QUEUE ? 0 : places.inFlight(queue);
}
