import { StoreLostError } from '../errors/errors.js';
import type { Job } from '../scheduler/model/job.js';
import type { ClaimResult, Decide, LiveWorker, Selector, StoreHost } from '../scheduler/store/store.js';
import { realClock, within } from '../time/clock.js';
import { monotonic, type ServerClock } from '../time/server-clock.js';
import { SECOND } from '../time/units.js';
import { Format } from './format.js';
import { HELD_BY } from './head.js';
import { Lease } from './lease.js';
import type { Link } from './link.js';
import { listenForNotices, type Notice } from './notices.js';
import { BATCH_SIZE, Records } from './records.js';
import { Transactions } from './transactions.js';
import { WakeUps } from './wake-ups.js';

const LONGEST_BEAT = SECOND;
const LEAVE_TIMEOUT = SECOND;

/** The parts of an open store, and what a started process does in the background. */
export class OpenStore {
  readonly records: Records;
  readonly transactions: Transactions;
  readonly lease: Lease;
  private readonly format: Format;
  private readonly wakeUps: WakeUps;
  private preparing: Promise<void> | null = null;
  private beating: Promise<void> | null = null;
  private timer: unknown;
  private workerCount = 1;
  private sweptAt = monotonic();
  private hasReconnected = false;
  private isClosing = false;

  /** @param known - The id of the store as it was last seen. It outlasts a stop, as the server's data may not. */
  constructor(
    private readonly link: Link,
    private readonly host: StoreHost,
    private readonly clock: ServerClock,
    private readonly known: { id: string | null },
  ) {
    this.format = new Format(link, host, clock);
    this.records = new Records(link, {
      clock,
      historyLimit: () => host.historyLimit,
      storeChanged: () => this.prepare(),
    });
    this.wakeUps = new WakeUps(link, this.records, clock);
    this.transactions = new Transactions(host, clock, this.records, this.wakeUps);
    this.lease = new Lease(link, (worker) => host.leaseLost(worker));
  }

  async open(): Promise<void> {
    await this.prepare();
    // Any script sets the clock.
    await this.records.run('getMeta', ['id']);
  }

  async join(): Promise<void> {
    this.link.redis.on('ready', () => (this.hasReconnected = true));
    await listenForNotices(this.link, this.records.key('notices'), {
      heard: (notice) => this.heard(notice),
      missedSome: () => this.lookAtEverything(),
    });
    await this.wakeUps.receive();
    await this.beat();
    this.beatLater();
  }

  async close(): Promise<void> {
    this.isClosing = true;
    realClock.clearTimeout(this.timer);
    const leaving = Promise.resolve(this.beating).then(() => this.lease.release());
    await within(LEAVE_TIMEOUT, leaving).catch(() => undefined);
    await this.link.close();
  }

  claim(selector: Selector, limit: number, decide: Decide<Job>): Promise<ClaimResult> {
    if (this.lease.isHeld) return this.transactions.claim(selector, limit, this.workerCount, decide);
    // Nothing could be run. A late renewal must not bring this lease back, since only a new one brings another look.
    this.lease.lose();
    return Promise.resolve({ nextWake: null });
  }

  /** A worker that has died keeps its job active until another finds that stalled, so the time is asked too. */
  async liveWorkerIds(): Promise<string[]> {
    const [until, workers] = await Promise.all([this.records.run('getMeta', ['aliveUntil']), this.lease.liveWorkers()]);
    return Number(until) > this.clock.now() ? workers : [];
  }

  async liveWorkers(): Promise<LiveWorker[]> {
    const ids = await this.liveWorkerIds();
    const code = ids.length === 0 ? [] : await this.records.run('code', ids);
    return ids.map((id, index) => ({ id, code: code[index] ?? null }));
  }

  /** It also clears away the code of dead workers, which are found in the same order as by `deadHolders`. */
  async advertise(code: string): Promise<void> {
    const known = (await this.records.run('code')) as string[];
    const alive = new Set(await this.lease.liveWorkers());
    await this.records.run('advertise', [this.lease.worker ?? '', code, ...known.filter((id) => !alive.has(id))]);
  }

  async abandoned(): Promise<{ name: string; worker: string }[]> {
    return this.heldBy(await this.deadHolders(), BATCH_SIZE);
  }

  async held(limit: number, worker?: string): Promise<string[]> {
    const workers = worker === undefined ? await this.records.run('holders') : [worker];
    return (await this.heldBy(workers, limit)).map(({ name }) => name);
  }

  private async heldBy(workers: readonly string[], limit: number): Promise<{ name: string; worker: string }[]> {
    const found = [];
    for (const worker of workers) {
      if (found.length === limit) break;
      for (const name of await this.records.inIndex(HELD_BY + worker, limit - found.length))
        found.push({ name, worker });
    }
    return found;
  }

  /** In this order, since a worker that holds something has been alive, and so is dead for good if it is not now. */
  private async deadHolders(): Promise<string[]> {
    const holders = await this.records.run('holders');
    const alive = new Set(await this.lease.liveWorkers());
    this.workerCount = Math.max(alive.size, 1);
    return holders.filter((worker) => !alive.has(worker));
  }

  private async beat(): Promise<void> {
    await this.records.run('heartbeat', [this.link.settings.lockDuration]);
    if (await this.lease.renew()) {
      this.host.leaseTaken();
      this.lookAtEverything();
    }
    await Promise.all([this.lease.removeStalled(), this.wakeUps.recoverStalled()]);
    if ((await this.deadHolders()).length > 0) this.host.workerDied();
    if (!this.hasReconnected && monotonic() - this.sweptAt < this.link.settings.lockDuration) return;
    this.host.writesMayBeLost(this.hasReconnected);
    this.sweptAt = monotonic();
    this.hasReconnected = false;
  }

  private beatLater(): void {
    if (this.isClosing) return;
    const beat = (): void => {
      this.beating = this.beat()
        .catch((error: unknown) => this.link.report(error))
        .then(() => this.beatLater());
    };
    const { lockDuration, stalledInterval } = this.link.settings;
    this.timer = realClock.setTimeout(beat, Math.min(lockDuration / 4, stalledInterval, LONGEST_BEAT));
  }

  private heard({ from, due = [], isCancelling, isWakeUp }: Notice): void {
    if (from === this.records.origin) return;
    if (isWakeUp) this.host.wake();
    if (isCancelling) this.host.runCancelled();
    for (const [queue, time] of due) if (this.transactions.selection?.noteWake(queue, time)) this.host.wake(time);
  }

  private lookAtEverything(): void {
    this.transactions.selection?.forgetFloors();
    this.host.wake();
    this.host.runCancelled();
  }

  private prepare(): Promise<void> {
    return (this.preparing ??= this.link
      .call(() => this.format.prepare())
      .then((id) => this.adopt(id))
      .finally(() => (this.preparing = null)));
  }

  private adopt(id: string): void {
    const wasEmptied = (this.known.id ?? id) !== id;
    this.records.id = this.known.id = id;
    if (!wasEmptied) return;
    this.lease.lose();
    this.host.storeEmptied(
      new StoreLostError(
        `${this.link.settings.address.label} has lost its data. The jobs in this process's code are being registered again, and count from now. ` +
          'Lost: jobs made with create, pauses, edits, counts and history. Turn on persistence, and set maxmemory-policy to noeviction.',
      ),
    );
  }
}
