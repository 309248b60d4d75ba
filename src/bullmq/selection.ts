import { newToken } from '../scheduler/model/job.js';
import type { Selector } from '../scheduler/store/store.js';

/**
 * What is remembered between claims with one selector, so that due jobs which this process cannot run cost it nothing.
 * The server keeps their names. This keeps, for each queue, a floor: the time before which it has only such jobs.
 */
export class Selection {
  readonly skipKey = `skip:${newToken()}`;
  private floors: number[];
  /** For each queue, the earliest wake time heard of since the last claim began. */
  private readonly heardOf: number[];
  private readonly places: Map<string, number>;

  constructor(readonly selector: Selector) {
    this.floors = selector.queues.map(() => -Infinity);
    this.heardOf = selector.queues.map(() => Infinity);
    this.places = new Map(selector.queues.map((queue, place) => [queue, place]));
  }

  /** A job in this queue has been given a wake time. It says whether the queue is one of the selector's. */
  noteWake(queue: string, time: number): boolean {
    const place = this.places.get(queue);
    if (place !== undefined) this.heardOf[place] = Math.min(this.heardOf[place] ?? Infinity, time);
    return place !== undefined;
  }

  forgetFloors(): void {
    this.heardOf.fill(-Infinity);
  }

  /** The last arguments of the script `reserve`. */
  beginClaim(): string[] {
    const { queues, skip } = this.selector;
    this.floors = this.floors.map((floor, place) => Math.min(floor, this.heardOf[place] ?? Infinity));
    this.heardOf.fill(Infinity);
    const from = (floor = -Infinity): string => (skip.size === 0 || floor === -Infinity ? '-inf' : String(floor));
    return [
      skip.size === 0 ? '' : this.skipKey,
      ...queues.flatMap((queue, place) => [queue, from(this.floors[place])]),
    ];
  }

  endClaim(floors: number[]): void {
    this.floors = floors;
  }
}
