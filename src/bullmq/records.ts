// What is kept on the server. All of it is BullMQ jobs, so it is the same on Redis and PostgreSQL. Values are JSON
// text, since PostgreSQL's own JSON type refuses some strings and reorders keys.
import type { PostgresQueueBackend, RedisQueueBackend } from 'bullmq';
import { StoreFormatError } from '../errors/errors.js';
import type { Update } from '../scheduler/backend.js';
import { uniqueId } from '../scheduler/engine/workshop.js';
import { pageOfNames } from '../scheduler/local/name-index.js';
import { decodeSpec, encodeSpec } from '../scheduler/records/codec.js';
import type { StoredEntry } from '../scheduler/records/history.js';
import type { Progress, Stored } from '../scheduler/records/progress.js';
import type { Spec } from '../scheduler/records/spec.js';
import { systemClock } from '../time/clock.js';
import type { Fence } from './fence.js';
import type { FencedWrites, LogRow } from './fenced-writes.js';
import type { Link, Queue } from './link.js';
import { PostgresWrites } from './postgres-writes.js';
import { RedisWrites } from './redis-writes.js';

const FORMAT = 1;
const MARKER_ID = 'store';
const NAMES_FRESH_FOR = 1000;

/** A job in the queue `records`, which no worker takes. Its name is the spec's `id`, and its log the history. */
interface SpecData {
  readonly spec: string;
  /** The last batches of edits applied, with the versions they made, so that one done again changes nothing. */
  readonly edits: readonly (readonly [batch: string, version: number])[];
}

/** The permanent job in the queue `jobs`. Only the worker that holds its lock writes it. */
export interface TurnData {
  /** Counts the saves, so that one that is sent again lands once. */
  readonly saves?: number;
  readonly progress?: string;
  readonly wakeAt?: number | null;
  /** The `stampOf` the spec that the last turn saw. */
  readonly seen?: string;
}

export const stampOf = ({ id, version }: Spec): string => `${id}.${version}`;

/** BullMQ refuses ids that are numbers or have a colon. */
export const idOf = (name: string): string => `job-${Buffer.from(name).toString('base64url')}`;

export function progressIn({ progress }: TurnData): Progress | null {
  return progress === undefined ? null : (JSON.parse(progress) as Progress);
}

async function dataOf<Data>(queue: Pick<Queue<never>, 'getBackend'>, id: string): Promise<Data | null> {
  const job = await queue.getBackend().getJobData(id);
  return job ? (JSON.parse(job.data) as Data) : null;
}

export class Records {
  readonly turns: Queue<TurnData>;
  private readonly specs: Queue<object>;
  private readonly writes: FencedWrites;
  private names: string[] = [];
  private namesReadAt = 0;

  constructor(private readonly link: Link) {
    this.turns = link.queue('jobs');
    this.specs = link.queue('records');
    const backend: unknown = this.specs.getBackend();
    this.writes =
      link.address.server === 'Redis'
        ? new RedisWrites(backend as RedisQueueBackend, this.specs)
        : new PostgresWrites(backend as PostgresQueueBackend, this.specs);
  }

  /** What tells this store from one that has been emptied since. Null if it has no marker. */
  async identity(): Promise<string | null> {
    const marker = await dataOf<{ format: number; id: string }>(this.specs, MARKER_ID);
    if (marker === null || marker.format <= FORMAT) return marker?.id ?? null;
    throw new StoreFormatError(
      `${this.link.address.label} has jobs in format ${marker.format}, and this release reads up to ${FORMAT}. Upgrade Tickwright.`,
    );
  }

  /** Of several that try at once, the first wins. */
  async mark(): Promise<void> {
    await this.specs.add(MARKER_ID, { format: FORMAT, id: uniqueId() }, { jobId: MARKER_ID });
  }

  async record(name: string): Promise<{ spec: Spec; edits: SpecData['edits'] } | null> {
    const data = await dataOf<Partial<SpecData>>(this.specs, idOf(name));
    return data?.spec === undefined ? null : { spec: decodeSpec(data.spec), edits: data.edits ?? [] };
  }

  turnData(name: string): Promise<TurnData | null> {
    return dataOf(this.turns, idOf(name));
  }

  async read(name: string): Promise<Stored | null> {
    const [record, turn] = await Promise.all([this.record(name), this.turnData(name)]);
    return record && { spec: record.spec, progress: turn && progressIn(turn) };
  }

  /** An add cannot be fenced, so a new record is added empty, which reads as none, and then filled. */
  async write(fence: Fence, spec: Spec, edits: SpecData['edits'], isNew: boolean): Promise<void> {
    const id = idOf(spec.name);
    if (isNew) await this.specs.add('empty', {}, { jobId: id });
    await fence.write((lock) => this.writes.setRecord(lock, id, spec.id, { spec: encodeSpec(spec), edits }));
  }

  delete(fence: Fence, name: string): Promise<void> {
    return fence.write((lock) => this.writes.removeRecord(lock, idOf(name)));
  }

  saveTurn(fence: Fence, data: Required<TurnData>, entries: Update['entries'], historyLimit: number): Promise<void> {
    const rows = entries.map(([{ name, id }, entry]): LogRow => [idOf(name), id, JSON.stringify(entry)]);
    return fence.write((lock) => this.writes.saveTurn(lock, data, rows, historyLimit));
  }

  /** BullMQ has no index of names, so a first page fetches them all, and pages that follow at once use that list. */
  async scan(prefix: string, after: string, limit: number): Promise<Stored[]> {
    if (after === '' || systemClock.now() - this.namesReadAt > NAMES_FRESH_FOR) {
      this.namesReadAt = systemClock.now();
      const ids = (await this.specs.getRanges(['waiting'], 0, -1)).filter((id) => id !== MARKER_ID);
      this.names = ids.map((id) => Buffer.from(id.slice('job-'.length), 'base64url').toString()).sort();
    }
    const names = pageOfNames(this.names, prefix, after, limit);
    const page = (await Promise.all(names.map((name) => this.read(name)))).filter((stored) => stored !== null);
    return page.length > 0 || names.length === 0 ? page : this.scan(prefix, names.at(-1) ?? '', limit);
  }

  async history(name: string, limit: number): Promise<StoredEntry[]> {
    const { logs } = await this.specs.getJobLogs(idOf(name), 0, limit - 1, false);
    return logs.map((text) => JSON.parse(text) as StoredEntry);
  }
}
