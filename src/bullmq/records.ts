import { messageOf } from '../errors/show.js';
import type { StoredEntry } from '../scheduler/model/history.js';
import { type Job, newToken } from '../scheduler/model/job.js';
import type { Write } from '../scheduler/model/summary.js';
import { decodeEntry, decodeJob, encodeEntry, encodeProgress, encodeSpec } from '../scheduler/store/codec.js';
import type { NameFilter } from '../scheduler/store/store.js';
import { monotonic, type ServerClock } from '../time/server-clock.js';
import { decodeHead, encodeHead, indexFor } from './head.js';
import type { Link } from './link.js';
import { type Rows, type ScriptResults, SCRIPTS } from './scripts/index.js';
import { STORE_CHANGED } from './scripts/prelude.js';
import type { WriteHeader } from './scripts/write.js';

/** A script holds up the whole server, and can pass only 8,000 values to a command. */
export const BATCH_SIZE = 500;
// A batch is sent in parts, so that the server writes one while the next is being encoded.
const JOBS_IN_PART = 100;
// Jobs that each have the most data allowed would otherwise make a command of hundreds of megabytes.
const MAX_PART_LENGTH = 8 << 20;

type Argument = string | number | Buffer;
type ScriptCommand = (args: Argument[]) => Promise<[number, unknown]>;

export interface RecordsOwner {
  readonly clock: ServerClock;
  historyLimit(): number;
  /** The store is not the one that was opened. A script is tried again when this resolves. */
  storeChanged(): Promise<void>;
}

export type WriteExtras = Pick<WriteHeader, 'priority' | 'released' | 'skip'>;

export interface WriteResult {
  /** The jobs that were not written, as they are stored now. */
  readonly refused: Map<string, Job | null>;
  /** How many of them were refused because it was another writer's turn. */
  gaveWay: number;
  /** The time of a wake-up that is to be added. */
  wakeUpAt: number | null;
  hasGranted: boolean;
}

export function decodeRows([names, heads, specs, progress]: Rows): (Job | null)[] {
  return names.map((name, index) => {
    const head = heads[index];
    return head ? decodeJob(name, ...decodeHead(head), specs[index] ?? '', progress[index] ?? '') : null;
  });
}

const inByteOrder = (a: string, b: string): number => Buffer.compare(Buffer.from(a), Buffer.from(b));

/** The jobs, in keys of our own. Every read and write is a script, which first checks whose store it is. */
export class Records {
  /** Empty until the store is ready for use. */
  id = '';
  /** Marks this process's notices. */
  readonly origin = String(newToken());

  constructor(
    private readonly link: Link,
    private readonly owner: RecordsOwner,
  ) {
    for (const [name, lua] of Object.entries(SCRIPTS))
      link.redis.defineCommand(`tickwright:${name}`, { lua, numberOfKeys: 1 });
  }

  key(suffix: string): string {
    return `tickwright:${this.link.settings.name}:${suffix}`;
  }

  run<Name extends keyof ScriptResults>(name: Name, args: readonly Argument[] = []): Promise<ScriptResults[Name]> {
    const { link, owner } = this;
    const send = async (): Promise<ScriptResults[Name]> => {
      const command = Reflect.get(link.redis, `tickwright:${name}`) as ScriptCommand;
      const askedAt = monotonic();
      const [time, result] = await command.call(link.redis, [this.key('meta'), this.id, ...args]);
      owner.clock.sample(time / 1000, askedAt);
      return result as ScriptResults[Name];
    };
    return link.call(() =>
      link.onPrimary(send).catch(async (error: unknown) => {
        if (!messageOf(error).startsWith(STORE_CHANGED)) throw error;
        await owner.storeChanged();
        return send();
      }),
    );
  }

  async read(names: readonly string[]): Promise<(Job | null)[]> {
    const jobs: (Job | null)[] = [];
    for (let start = 0; start < names.length; start += BATCH_SIZE)
      jobs.push(...decodeRows(await this.run('read', names.slice(start, start + BATCH_SIZE))));
    return jobs;
  }

  async names(filter: NameFilter, after: string, limit: number): Promise<string[]> {
    const { prefix = '', state, failing, runOnStart } = filter;
    const indexes = [indexFor(filter)];
    if (state ?? failing) indexes.push(indexFor({ state: 'member', runOnStart }));
    const least = inByteOrder(after, prefix) < 0 ? `[${prefix}` : `(${after}`;
    // No text has this byte in UTF-8.
    const greatest = Buffer.concat([Buffer.from(`(${prefix}`), Buffer.of(0xff)]);
    const [jobs = [], members = []] = await this.run('range', [least, greatest, limit, ...indexes]);
    return members.length === 0 ? jobs : [...jobs, ...members].sort(inByteOrder).slice(0, limit);
  }

  /** A limit of -1 gives them all. */
  async inIndex(index: string, limit: number): Promise<string[]> {
    return (await this.run('range', ['-', '+', limit, index]))[0] ?? [];
  }

  async history(name: string, limit: number): Promise<StoredEntry[]> {
    return (await this.run('history', [name, limit])).map(decodeEntry).reverse();
  }

  /** Each job is written whole if its version is unchanged, whatever becomes of the others. */
  async write(writes: readonly Write[], extras: WriteExtras = {}): Promise<WriteResult> {
    const parts: Promise<ScriptResults['write']>[] = [];
    for (let next = 0; next < writes.length || parts.length === 0;) {
      const values = [''];
      const limitKeys = new Set<string>();
      const staleTimes: [string, string][] = [];
      let isCancelling = false;
      const end = Math.min(next + JOBS_IN_PART, writes.length);
      for (let length = 0; next < end && length < MAX_PART_LENGTH; next++) {
        const write = writes[next] as Write;
        length += this.encode(write, values);
        for (const key of write.limitKeys) limitKeys.add(key);
        if (write.staleAt !== null) staleTimes.push([write.job.name, String(write.staleAt)]);
        isCancelling ||= write.isCancelling;
      }
      values[0] = JSON.stringify({
        ...(parts.length === 0 ? extras : { priority: extras.priority }),
        from: this.origin,
        historyLimit: this.owner.historyLimit(),
        limitKeys: [...limitKeys],
        version: String(newToken()),
        isCancelling,
        staleTimes,
      } satisfies WriteHeader);
      parts.push(this.run('write', values));
    }

    const result: WriteResult = { refused: new Map(), gaveWay: 0, wakeUpAt: null, hasGranted: false };
    for (const [rows, gaveWay, wakeUpAt, granted] of await Promise.all(parts)) {
      decodeRows(rows).forEach((job, index) => result.refused.set(rows[0][index] as string, job));
      result.gaveWay += gaveWay;
      result.wakeUpAt = wakeUpAt || result.wakeUpAt;
      result.hasGranted ||= granted > 0;
    }
    return result;
  }

  /** Adds the script's arguments for one job, and gives their length, near enough. */
  private encode(write: Write, values: string[]): number {
    const { job, oldVersion, entries } = write;
    if (write.isDeletion) {
      values.push(job.name, String(oldVersion), '', '', '', '', '-');
      return 0;
    }
    const spec = write.isNewSpec ? encodeSpec(job.spec) : '';
    const progress = encodeProgress(job.progress);
    let history = write.clearsHistory ? '-' : '';
    for (let index = Math.max(entries.length - this.owner.historyLimit(), 0); index < entries.length; index++)
      history += `\n${encodeEntry(entries[index] as StoredEntry)}`;
    values.push(job.name, String(oldVersion), encodeHead(write), String(write.wakeAt ?? ''), spec, progress, history);
    return spec.length + progress.length + history.length;
  }
}
