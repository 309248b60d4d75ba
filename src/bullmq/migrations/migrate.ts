// The steps of a migration. Each can be repeated, so any number of processes may be at any of them, and any may die.
//
// 1. Fence: from here on the old release can change nothing, so every copy of a job is the same.
// 2. Copy: each job is written, with its history, unless it is there already. The new keys share no name with the old.
// 3. Give the store its id. That opens it for use, and refuses whatever a slower process is still copying.
// 4. Delete the old data, and then the notes that say that there is any.
import type { Job } from 'bullmq';
import { StoreFormatError } from '../../errors/errors.js';
import type { Write } from '../../scheduler/model/write.js';
import { commitOf } from '../../scheduler/store/commit.js';
import type { Clock } from '../../time/clock.js';
import { sendCommit } from '../commit.js';
import type { Link } from '../link.js';
import type { Marker } from '../marker.js';
import { FORMAT, script, type Scripts } from '../scripts.js';
import { Format1Store } from './format-1.js';
import { Format2Store } from './format-2.js';

export interface Migration {
  readonly link: Link;
  /** Scripts that run only while the store has no id. */
  readonly unready: Scripts;
  readonly clock: Clock;
  readonly retention: number;
  readonly marker: Job<Marker>;
  /** The id that the store had when the marker was read. */
  readonly id: string | null;
  readonly setUp: (id: string, fill: () => Promise<void>) => Promise<void>;
}

// Every script of format 2 first checks the format. A store in that format has an id once it holds all its jobs.
const FENCE = `
local meta = KEYS[1]
local format, id = unpack(redis.call('HMGET', meta, 'format', 'id'))
if (tonumber(format) or 0) < ${FORMAT} then
  redis.call('HSET', meta, 'format', ${FORMAT}, 'migratingFrom', id and 2 or 1)
  redis.call('HDEL', meta, 'id', 'wakeUpAt', 'aliveUntil')
end
return redis.call('HGET', meta, 'migratingFrom')`;

const SET_CLOCK = script('setClock', '');

export async function migrate({ link, unready, clock, retention, marker, id, setUp }: Migration): Promise<void> {
  const { format, id: markerId, isMigrating } = marker.data;
  // Data in format 1 may also be what is left of a migration to format 2.
  const format1 = format === 1 || isMigrating ? new Format1Store(link) : null;
  const format2 = new Format2Store(link, unready.prefix);
  if (format1 && (id ?? markerId) !== markerId) {
    throw new StoreFormatError(
      `${link.settings.address.label} has two sets of jobs with this name, in format 1 and in a later one. Delete the keys ${unready.prefix}* to keep the first.`,
    );
  }
  if (format === 1) await format1?.refuseIfInUse();

  const oldFormat = await link.redis.eval(FENCE, 1, unready.metaKey);
  if (format1) await marker.updateData({ format: FORMAT, id: markerId, isMigrating: true });

  async function copy(batches: AsyncIterable<Write[]>): Promise<void> {
    for await (const writes of batches) await sendCommit(unready, commitOf(writes));
  }
  await setUp(markerId, async () => {
    await unready.run(SET_CLOCK);
    if (oldFormat === '2') await copy(format2.writes(clock, retention));
    else if (format1) {
      await format1.stopWorkers();
      await copy(format1.writes(clock, retention));
    }
  });

  await format1?.delete();
  await format2.delete();
  await marker.updateData({ format: FORMAT, id: markerId });
  await link.redis.hdel(unready.metaKey, 'migratingFrom');
}
