import { randomUUID } from 'node:crypto';
import type { Job, Queue } from 'bullmq';
import { StoreFormatError } from '../errors/errors.js';
import type { StoreHost } from '../scheduler/store/store.js';
import type { ServerClock } from '../time/server-clock.js';
import type { Link } from './link.js';
import { type Marker, MARKER_ID, MARKER_QUEUE } from './marker.js';
import { FORMAT, script, Scripts } from './scripts.js';

const SET_ID = script('setId', `call('HSET', meta, 'format', ${FORMAT}, 'id', args.id)`);

/** Makes the store, or has it migrated. Any number of processes may do so at once, and any may die at any step. */
export class Format {
  private readonly markers: Queue<Marker, unknown, string, Marker, unknown, string>;
  /** These are refused as soon as the store has an id, so a slow process cannot write into one that is in use. */
  private readonly unready: Scripts;

  constructor(
    private readonly link: Link,
    private readonly clock: ServerClock,
    private readonly host: Pick<StoreHost, 'retention' | 'mayMigrate'>,
  ) {
    this.markers = link.queue(MARKER_QUEUE);
    this.unready = new Scripts(link, clock, () => Promise.resolve());
  }

  /** Gives the store's id, which tells it from one that has been emptied since. */
  async prepare(): Promise<string> {
    const { link, unready, clock } = this;
    const { retention, mayMigrate } = this.host;
    for (;;) {
      const [format, id = null, oldFormat] = await link.redis.hmget(unready.metaKey, 'format', 'id', 'migratingFrom');
      this.refuseNewer(Number(format));
      if (!mayMigrate) {
        if (id !== null && Number(format) === FORMAT && !oldFormat) return id;
        throw new StoreFormatError(`${link.settings.address.label} has no store in format ${FORMAT} yet.`);
      }
      const marker = await this.readMarker();
      this.refuseNewer(marker.data.format);
      const isOld = marker.data.format < FORMAT || Number(format ?? FORMAT) < FORMAT;
      if (isOld || oldFormat || marker.data.isMigrating) {
        const { migrate } = await import('./migrations/migrate.js');
        await migrate({ link, unready, clock, retention, marker, id, setUp: (id, fill) => this.setUp(id, fill) });
      } else if (id === null) await this.setUp(randomUUID());
      else return id;
    }
  }

  /** Fills the store and gives it an id, unless another process does so first. */
  private async setUp(id: string, fill?: () => Promise<void>): Promise<void> {
    try {
      await fill?.();
      await this.unready.run(SET_ID, { id });
    } catch (error) {
      if (!(await this.link.redis.hexists(this.unready.metaKey, 'id'))) throw error;
    }
  }

  private async readMarker(): Promise<Job<Marker>> {
    for (;;) {
      const marker = await this.markers.getJob(MARKER_ID);
      if (marker) return marker;
      // Of several that try at once, the first wins.
      await this.markers.add(MARKER_ID, { format: FORMAT, id: randomUUID() }, { jobId: MARKER_ID });
    }
  }

  private refuseNewer(format: number): void {
    if (format <= FORMAT) return;
    throw new StoreFormatError(
      `${this.link.settings.address.label} has jobs in format ${format}, and this release reads up to ${FORMAT}. Upgrade Tickwright.`,
    );
  }
}
