import { StorageError, StoreLostError } from '../errors/errors.js';
import { newToken } from '../scheduler/model/job.js';
import type { Store, StoreHost, StoreListener } from '../scheduler/store/store.js';
import { ServerClock } from '../time/server-clock.js';
import { SECOND } from '../time/units.js';
import { Alarms } from './alarms.js';
import { Format } from './format.js';
import { Jobs } from './jobs.js';
import { Limits } from './limits.js';
import { Link, type Settings } from './link.js';
import { listen } from './notices.js';
import { Queries } from './queries.js';
import { script, Scripts } from './scripts.js';
import { Workers } from './workers.js';

const READ_CLOCK_MARK = script('readClockMark', `return call('HGET', meta, 'clockMark')`);
const WRITE_CLOCK_MARK = script('writeClockMark', `call('HSET', meta, 'clockMark', args.mark)`);

/** What lasts from one `open` until its `close`. */
interface Parts {
  readonly link: Link;
  readonly scripts: Scripts;
  readonly alarms: Alarms;
  readonly jobs: Jobs;
  readonly queries: Queries;
  readonly limits: Limits;
  readonly workers: Workers;
}

/** Opens and closes the parts of the store, and hands each call to its part. */
export class RedisStore implements Store {
  readonly clock = new ServerClock();
  readonly isLocal = false;
  readonly keepsProcessAlive = true;
  readonly leaseDuration: number;
  readonly rosterInterval: number;
  /** Marks this process's notices. */
  private readonly origin = String(newToken());
  /** The id of the store as it was last seen. It outlasts a stop, as the server's data may not. */
  private knownId: string | null = null;
  // Its connections hold the password, which printing a scheduler must not show.
  #parts: Parts | null = null;

  constructor(
    private readonly host: StoreHost,
    private readonly settings: Settings,
  ) {
    this.leaseDuration = settings.lockDuration;
    this.rosterInterval = Math.min(settings.lockDuration / 4, settings.stalledInterval, SECOND);
  }

  peek: Store['peek'] = async (queues, skip) => this.parts.jobs.peek(queues, skip);
  claim: Store['claim'] = async (quotas, skip, decide) => this.parts.jobs.claim(quotas, skip, decide);
  lock: Store['lock'] = async (names, decide) => this.parts.jobs.lock(names, decide);
  commit: Store['commit'] = async (commit) => this.parts.jobs.commit(commit);
  read: Store['read'] = async (names) => this.parts.jobs.read(names);

  names: Store['names'] = async (filter, after, limit) => this.parts.queries.names(filter, after, limit);
  count: Store['count'] = async (filter) => this.parts.queries.count(filter);
  queues: Store['queues'] = async () => this.parts.queries.queues();
  watched: Store['watched'] = async (list, limit) => this.parts.queries.watched(list, limit);
  earliest: Store['earliest'] = async (until, limit) => this.parts.queries.earliest(until, limit);
  history: Store['history'] = async (name, limit) => this.parts.queries.history(name, limit);
  findEntries: Store['findEntries'] = async (filter, limit) => this.parts.queries.findEntries(filter, limit);
  addTallies: Store['addTallies'] = async (tallies, dropBefore) => this.parts.queries.addTallies(tallies, dropBefore);
  tallies: Store['tallies'] = async (from, until) => this.parts.queries.tallies(from, until);

  claimLines: Store['claimLines'] = async (quotas, until) => this.parts.limits.claimLines(quotas, until);
  readLimits: Store['readLimits'] = async (keys) => this.parts.limits.readLimits(keys);
  readLines: Store['readLines'] = async (queries, skip, bytes) => this.parts.limits.readLines(queries, skip, bytes);

  join: Store['join'] = async () => this.parts.workers.join();
  renew: Store['renew'] = async (worker, duration) => this.parts.workers.renew(worker, duration);
  leave: Store['leave'] = async (worker) => this.parts.workers.leave(worker);
  removeLapsed: Store['removeLapsed'] = async () => this.parts.workers.removeLapsed();
  roster: Store['roster'] = async () => this.parts.workers.roster();
  departedHolders: Store['departedHolders'] = async () => this.parts.workers.departedHolders();
  advertise: Store['advertise'] = async (worker, code) => this.parts.workers.advertise(worker, code);
  codeOf: Store['codeOf'] = async (workers) => this.parts.workers.codeOf(workers);

  private get parts(): Parts {
    if (this.#parts) return this.#parts;
    throw new StorageError(`${this.settings.address.label} was closed by stop() while this call was under way.`);
  }

  async open(): Promise<void> {
    const link = await Link.open(this.settings, (error) => this.host.report(error));
    try {
      const scripts = await this.prepare(link);
      const alarms = new Alarms(link, scripts, this.clock);
      this.#parts = {
        link,
        scripts,
        alarms,
        jobs: new Jobs(scripts, alarms, this.origin),
        queries: new Queries(scripts),
        limits: new Limits(scripts),
        workers: new Workers(link, scripts),
      };
    } catch (error) {
      await link.close();
      throw error;
    }
  }

  async subscribe(listener: StoreListener): Promise<void> {
    const { link, scripts, alarms } = this.parts;
    link.redis.on('ready', () => listener.connectionLost());
    await listen(link, scripts.key('notices'), this.origin, listener);
    await alarms.receive();
  }

  async close(): Promise<void> {
    const parts = this.#parts;
    this.#parts = null;
    await parts?.link.close();
  }

  async updateClockMark(decide: (mark: string | null) => string): Promise<void> {
    const { scripts } = this.parts;
    const mark = decide(await scripts.run<string | null>(READ_CLOCK_MARK));
    await scripts.run(WRITE_CLOCK_MARK, { mark });
  }

  /** Makes the store ready for use, now and whenever a script finds that it has changed. */
  private async prepare(link: Link): Promise<Scripts> {
    const format = new Format(link, this.clock, this.host);
    const adopt = async (): Promise<void> => {
      scripts.id = await link.call(() => format.prepare());
      this.noteId(scripts.id);
    };
    const scripts = new Scripts(link, this.clock, adopt);
    await adopt();
    // Any script sets the clock.
    await scripts.run(READ_CLOCK_MARK);
    return scripts;
  }

  private noteId(id: string): void {
    const wasEmptied = this.knownId !== null && this.knownId !== id;
    this.knownId = id;
    if (!wasEmptied) return;
    this.host.storeEmptied(
      new StoreLostError(
        `${this.settings.address.label} has lost its data. The jobs in this process's code are being registered again, and count from now. ` +
          'Lost: jobs made with create, pauses, edits, counts and history. Turn on persistence, and set maxmemory-policy to noeviction.',
      ),
    );
  }
}
