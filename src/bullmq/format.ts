import { randomUUID } from 'node:crypto';
import { StoreFormatError } from '../errors/errors.js';
import type { StoreHost } from '../scheduler/store/store.js';
import type { ServerClock } from '../time/server-clock.js';
import { Format1Store, MARKER_ID } from './format-1.js';
import type { Link } from './link.js';
import { Records } from './records.js';
import { FORMAT } from './scripts/prelude.js';

/** The data of the job `store` in the queue `NAME.records`, which is where every release looks for the format. */
interface Marker {
  readonly format: number;
  readonly id: string;
  /** Whether data in format 1 is still there. */
  readonly isMigrating?: true;
}

/** Ends the setting up in this process, when another has finished it. */
class SetUpElsewhere extends StoreFormatError {}

/** Makes the store, or migrates it. Any number of processes may do so at once, and any of them may die at any step. */
export class Format {
  private readonly markers;
  /** Its scripts are refused as soon as the store has an id, so a slow migration cannot write into one that is in use. */
  private readonly unready: Records;
  private old: Format1Store | null = null;

  constructor(
    private readonly link: Link,
    private readonly host: StoreHost,
    private readonly clock: ServerClock,
  ) {
    this.markers = link.queue<Marker>('records');
    const storeChanged = (): Promise<void> => Promise.reject(new SetUpElsewhere('The store has been set up.'));
    // The process that migrates may keep less history than those that wrote it.
    this.unready = new Records(link, { clock, historyLimit: () => Number.MAX_SAFE_INTEGER, storeChanged });
  }

  /** Gives the store's id, which tells it from one that has been emptied since. */
  async prepare(): Promise<string> {
    const id = await this.readId();
    const marker = await this.readMarker();
    const { format, id: markerId, isMigrating } = marker.data;
    this.refuseNewer(format);
    const old = format < FORMAT || isMigrating ? (this.old ??= new Format1Store(this.link)) : null;
    if (old && (id ?? markerId) !== markerId) {
      throw new StoreFormatError(
        `${this.link.settings.address.label} has two sets of jobs with this name, in format 1 and in format ${FORMAT}. Delete the keys ${this.unready.key('*')} to keep the first.`,
      );
    }
    if (old && format < FORMAT) {
      await old.refuseIfInUse();
      await marker.updateData({ format: FORMAT, id: markerId, isMigrating: true });
    }
    if (id === null) await this.setUp(old, old ? markerId : randomUUID());
    if (old) {
      await old.delete();
      await marker.updateData({ format: FORMAT, id: markerId });
    }
    return id ?? (await this.readId()) ?? this.prepare();
  }

  private async setUp(old: Format1Store | null, id: string): Promise<void> {
    try {
      if (old) {
        await old.stopWorkers();
        // Any script sets the clock.
        await this.unready.read(['']);
        for await (const writes of old.writes(this.clock, this.host.retention)) await this.unready.write(writes);
      }
      await this.unready.run('setMeta', ['format', FORMAT, 'id', id]);
    } catch (error) {
      // The process that finished first deletes the old data, which can trip up one that is still reading it.
      if (!(error instanceof SetUpElsewhere) && (await this.readId()) === null) throw error;
    }
  }

  private async readId(): Promise<string | null> {
    const [format, id = null] = await this.link.redis.hmget(this.unready.key('meta'), 'format', 'id');
    this.refuseNewer(Number(format));
    return id;
  }

  private async readMarker(): Promise<{ data: Marker; updateData(data: Marker): Promise<void> }> {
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
