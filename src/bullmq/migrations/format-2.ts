// Format 2 had a text for each job in each of the hashes `heads`, `specs` and `progress`, and a list `history:JOB`. All
// its other keys were indexes. Its locks and wake-ups were in the BullMQ queues `workers` and `wake-ups`.
import { migrateFormat2 } from '../../scheduler/migrations/format-2.js';
import type { Write } from '../../scheduler/model/write.js';
import type { Clock } from '../../time/clock.js';
import type { Link } from '../link.js';
import { ENTRY_BYTES, inBatches } from './batches.js';

const PAGE_SIZE = 200;
const OLD_KEY =
  /^((heads|specs|progress|queues|code|holders|permits|notices|priority)$|(history|due|index|line|skip):)/;

export class Format2Store {
  constructor(
    private readonly link: Link,
    private readonly prefix: string,
  ) {}

  async *writes(clock: Clock, retention: number): AsyncIterable<Write[]> {
    let cursor = '0';
    do {
      const [next, namesAndHeads] = await this.link.redis.hscan(`${this.prefix}heads`, cursor, 'COUNT', PAGE_SIZE);
      const names = new Set(namesAndHeads.filter((_, index) => index % 2 === 0));
      for (const batch of await inBatches([...names], (name) => this.sizeOf(name))) {
        const writes = await Promise.all(batch.map((name) => this.migrate(name, clock.now(), retention)));
        yield writes.filter((write) => write !== null);
      }
      cursor = next;
    } while (cursor !== '0');
  }

  async delete(): Promise<void> {
    const { link, prefix } = this;
    let cursor = '0';
    do {
      const [next, keys] = await link.redis.scan(cursor, 'MATCH', `${prefix}*`, 'COUNT', 1000);
      const old = keys.filter((key) => OLD_KEY.test(key.slice(prefix.length)));
      if (old.length > 0) await link.redis.unlink(old);
      cursor = next;
    } while (cursor !== '0');
    for (const suffix of ['workers', 'wake-ups']) await this.deleteQueue(suffix);
  }

  private async deleteQueue(suffix: string): Promise<void> {
    try {
      await this.link.queue(suffix).obliterate({ force: true });
    } catch (error) {
      // A queue is paused and then deleted. Another process may delete it between the two.
      if (!/non-paused/.test(String(error))) throw error;
    }
  }

  private async sizeOf(name: string): Promise<number> {
    const { redis } = this.link;
    const [spec, entries] = await Promise.all([
      redis.hstrlen(`${this.prefix}specs`, name),
      redis.llen(`${this.prefix}history:${name}`),
    ]);
    return spec + entries * ENTRY_BYTES;
  }

  private async migrate(name: string, now: number, retention: number): Promise<Write | null> {
    const { redis } = this.link;
    const [head, spec, progress, history] = await Promise.all([
      redis.hget(`${this.prefix}heads`, name),
      redis.hget(`${this.prefix}specs`, name),
      redis.hget(`${this.prefix}progress`, name),
      redis.lrange(`${this.prefix}history:${name}`, 0, -1),
    ]);
    // A faster process has copied everything, and is deleting it.
    if (head === null || spec === null || progress === null) return null;
    // A head began with the version, the permits and the turn in line, with tabs between them.
    const [, , queuedAt] = head.split('\t');
    return migrateFormat2(
      { name, spec, progress, history, queuedAt: queuedAt ? Number(queuedAt) : null },
      now,
      retention,
    );
  }
}
