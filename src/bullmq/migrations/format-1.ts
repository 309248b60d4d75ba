// Format 1 was three BullMQ queues. `records` had a waiting job with each spec, whose log was the history. `jobs` had a
// permanent job with each progress, which a worker locked while it ran. `control` carried edits.
import { StorageError } from '../../errors/errors.js';
import { bullMqIdOf, groupInFormat1, migrateFormat1 } from '../../scheduler/migrations/format-1.js';
import type { Write } from '../../scheduler/model/write.js';
import { type Clock, sleep } from '../../time/clock.js';
import { monotonic } from '../../time/server-clock.js';
import type { Link } from '../link.js';
import { MARKER_ID } from '../marker.js';
import { ENTRY_BYTES, inBatches } from './batches.js';

const PAGE_SIZE = 200;
const LOOK_EVERY = 100;

export class Format1Store {
  private readonly records;
  private readonly jobs;
  private readonly control;

  constructor(private readonly link: Link) {
    this.records = link.queue<{ spec?: string }>('records');
    this.jobs = link.queue<{ progress?: string }>('jobs');
    this.control = link.queue('control');
  }

  /** Every open scheduler of the old release had a worker on `control`. */
  async refuseIfInUse(): Promise<void> {
    // A server may not let its clients be listed. Then `stopWorkers` has to do.
    const clients = await this.control.getWorkers().catch(() => []);
    if (clients.some(({ db }) => db === String(this.link.redis.options.db))) throw this.inUse();
  }

  /** For workers that are cut off or cannot be seen: they get no more work, and what they hold must end or stall. */
  async stopWorkers(): Promise<void> {
    const { lockDuration, stalledInterval } = this.link.settings;
    const deadline = monotonic() + lockDuration + 2 * stalledInterval;
    await Promise.all([this.jobs.pause(), this.control.pause()]);
    const checkers = ['jobs', 'control'].map((suffix) => this.link.manualWorker(suffix, LOOK_EVERY));
    for (;;) {
      for (const checker of checkers) await checker.getBackend().moveStalledJobsToWait();
      if ((await this.jobs.getActiveCount()) + (await this.control.getActiveCount()) === 0) return;
      if (monotonic() > deadline) throw this.inUse();
      await sleep(LOOK_EVERY);
    }
  }

  async *writes(clock: Clock, retention: number): AsyncIterable<Write[]> {
    for (let start = 0; ; start += PAGE_SIZE) {
      const ids = await this.pageOfIds(start);
      if (ids.length === 0) return;
      for (const batch of await inBatches(ids, (id) => this.sizeOf(id))) {
        const writes = await Promise.all(batch.map((id) => this.migrate(id, clock.now(), retention)));
        yield writes.filter((write) => write !== null);
      }
    }
  }

  /** It leaves the marker, and leaves the queues paused for any old worker that comes back. */
  async delete(): Promise<void> {
    for (let ids = await this.pageOfIds(0); ids.length > 0; ids = await this.pageOfIds(0))
      await Promise.all(ids.map((id) => this.records.remove(id)));
    for (const queue of [this.jobs, this.control]) await queue.drain(true);
    await this.control.clean(0, 0, 'completed');
  }

  private async pageOfIds(start: number): Promise<string[]> {
    const ids = await this.records.getRanges(['waiting'], start, start + PAGE_SIZE - 1);
    return ids.filter((id) => id !== MARKER_ID);
  }

  private async sizeOf(id: string): Promise<number> {
    const { redis } = this.link;
    const key = this.records.toKey(id);
    const [data, entries] = await Promise.all([redis.hstrlen(key, 'data'), redis.llen(`${key}:logs`)]);
    return data + entries * ENTRY_BYTES;
  }

  private async migrate(id: string, now: number, retention: number): Promise<Write | null> {
    const [record, progress, { logs }] = await Promise.all([
      this.records.getJob(id),
      this.progressOf(id),
      this.records.getJobLogs(id),
    ]);
    // A record was added empty, and then filled.
    const spec = record?.data.spec;
    if (spec === undefined) return null;
    const group = groupInFormat1(spec);
    const groupProgress = group === null ? null : await this.progressOf(bullMqIdOf(group));
    return migrateFormat1({ spec, progress, groupProgress, history: logs }, now, retention);
  }

  private async progressOf(id: string): Promise<string | null> {
    return (await this.jobs.getJob(id))?.data.progress ?? null;
  }

  private inUse(): Error {
    return new StorageError(
      `${this.link.settings.address.label} has jobs in format 1, which a process of an earlier release is still using. Stop every such process, and start this one again to migrate them.`,
    );
  }
}
