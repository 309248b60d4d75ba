import { type Job, newToken } from '../scheduler/model/job.js';
import type { Write } from '../scheduler/model/summary.js';
import { type ClaimResult, type Decide, queueOf, type Selector, type StoreHost } from '../scheduler/store/store.js';
import { type Clock, sleep } from '../time/clock.js';
import { monotonic } from '../time/server-clock.js';
import { SECOND } from '../time/units.js';
import { decodeRows, type Records, type WriteExtras, type WriteResult } from './records.js';
import { RESERVED_FOR } from './scripts/reserve.js';
import { Selection } from './selection.js';
import type { WakeUps } from './wake-ups.js';

// A writer that dies during its turn holds up the others for this long, and for a few of its round trips.
const SHORTEST_PRIORITY = 250;
const LONGEST_PRIORITY = 10 * SECOND;
const GIVE_WAY_FOR = 5;

/** Claims and updates: read the jobs, decide in this process, and write on the condition that they are unchanged. */
export class Transactions {
  selection: Selection | null = null;

  constructor(
    private readonly host: StoreHost,
    private readonly clock: Clock,
    private readonly records: Records,
    private readonly wakeUps: WakeUps,
  ) {}

  /** @param workers - Jobs that have just fallen due are shared among this many. */
  async claim(selector: Selector, limit: number, workers: number, decide: Decide<Job>): Promise<ClaimResult> {
    if (this.selection?.selector !== selector) this.selection = new Selection(selector);
    const { selection } = this;
    const [rows, wakeTimes, next, floors] = await this.records.run('reserve', [
      limit,
      workers,
      ...selection.beginClaim(),
    ]);
    selection.endClaim(floors);
    let nextWake = next === '' ? Infinity : Number(next);
    const writes: Write[] = [];
    const released: [string, string, string][] = [];
    decodeRows(rows).forEach((job, index) => {
      const write = job && decide(job, index);
      if (write) {
        writes.push(write);
        nextWake = Math.min(nextWake, write.wakeAt ?? Infinity);
      } else if (job) released.push([job.name, String(job.version), String(wakeTimes[index])]);
    });

    let lost: string[] = [];
    if (writes.length + released.length > 0) {
      const names = released.map(([name]) => name).filter((name) => selector.skip.has(name));
      const extras = released.length > 0 ? { released, skip: { key: selection.skipKey, names } } : {};
      lost = [...(await this.write(writes, extras)).refused.keys()];
      if (lost.length > 0) nextWake = Math.min(nextWake, this.clock.now() + RESERVED_FOR);
    }
    return { nextWake: nextWake === Infinity ? null : nextWake, lost };
  }

  async update(
    names: readonly string[],
    decide: Decide<Job | null>,
    expected: readonly (Job | null | undefined)[] = [],
  ): Promise<void> {
    const writes: Write[] = [];
    const unknown: number[] = [];
    names.forEach((_, index) => {
      const job = expected[index];
      const write = job === undefined ? null : decide(job, index);
      if (write) writes.push(write);
      else unknown.push(index);
    });
    let roundTrip = 0;
    const timed = async <Result>(request: Promise<Result>): Promise<Result> => {
      const askedAt = monotonic();
      const result = await request;
      roundTrip = monotonic() - askedAt;
      return result;
    };
    if (unknown.length > 0) {
      const jobs = await timed(this.records.read(unknown.map((index) => names[index] as string)));
      unknown.forEach((index, place) => {
        const write = decide(jobs[place] ?? null, index);
        if (write) writes.push(write);
      });
    }

    const writer = String(newToken());
    let released: [string, string][] = [];
    while (writes.length + released.length > 0) {
      const duration = Math.ceil(Math.min(SHORTEST_PRIORITY + 4 * roundTrip, LONGEST_PRIORITY));
      const { refused, gaveWay } = await timed(
        this.write(writes.splice(0), { priority: { writer, duration }, released }),
      );
      released = [];
      if (refused.size === 0) return;
      if (gaveWay === refused.size) await sleep(GIVE_WAY_FOR);
      names.forEach((name, index) => {
        const job = refused.get(name);
        if (job === undefined) return;
        const write = decide(job, index);
        if (write) writes.push(write);
        else released.push([name, '']);
      });
    }
  }

  private async write(writes: readonly Write[], extras: WriteExtras): Promise<WriteResult> {
    const result = await this.records.write(writes, extras).catch((error: unknown) => {
      // It may have landed all the same, and this process does not hear its own notices.
      this.selection?.forgetFloors();
      this.host.wake();
      throw error;
    });
    for (const { job, wakeAt } of writes) if (wakeAt !== null) this.selection?.noteWake(queueOf(job), wakeAt);
    if (result.hasGranted) this.host.wake();
    if (result.wakeUpAt !== null) void this.wakeUps.add(result.wakeUpAt);
    return result;
  }
}
