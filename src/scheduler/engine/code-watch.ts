import { realClock } from '../../time/clock.js';
import { SECOND } from '../../time/units.js';
import type { Logger } from '../logger.js';
import { logProblem, MAX_OF_A_KIND, noHandler } from '../queries/problems.js';
import type { Workers } from '../queries/workers.js';
import type { Store } from '../store/store.js';
import { inBackground } from './background.js';

const CHECK_EVERY = 5 * SECOND;
// A process that keeps adding jobs writes its list no faster than this.
const CHARACTERS_A_MILLISECOND = 200;

export interface CodeWatchParts {
  readonly store: Pick<Store, 'clock' | 'advertise' | 'earliest'>;
  readonly logger: Logger;
  /** Whether there can be other processes. */
  readonly isShared: boolean;
  worker(): string | null;
  describeCode(): string;
  workers(): Promise<Workers>;
}

/** Tells other processes what code this one has, and warns of a due job that no process has code for. */
export class CodeWatch {
  private isStarted = false;
  private isChanged = false;
  private advertised = { worker: '', code: '' };
  /** The handlers, and the jobs from code, that have been warned of and are still missing. */
  private warned = new Set<string>();
  private timer: unknown = null;
  private wait = Infinity;
  private working: Promise<void> = Promise.resolve();

  constructor(private readonly parts: CodeWatchParts) {}

  start(): void {
    this.isStarted = true;
    if (this.parts.isShared) this.workIn(this.isChanged ? 0 : CHECK_EVERY);
  }

  /** @param isSlow - Whether the stop will take a while. If so, others are told, but the store is not waited for. */
  stop(isSlow: boolean): void {
    this.isStarted = false;
    realClock.clearTimeout(this.timer);
    this.wait = Infinity;
    if (isSlow) this.working = this.working.then(() => this.advertise().catch(() => undefined));
  }

  changed(): void {
    this.isChanged = true;
    if (this.parts.isShared) this.workIn(this.advertised.code.length / CHARACTERS_A_MILLISECOND);
  }

  /** This process has met a due job that it cannot run. */
  checkSoon(): void {
    this.workIn(0);
  }

  async advertise(): Promise<void> {
    const { store, isShared } = this.parts;
    const worker = this.parts.worker();
    if (!isShared || worker === null) return;
    this.isChanged = false;
    const code = this.parts.describeCode();
    if (worker === this.advertised.worker && code === this.advertised.code) return;
    await store.advertise(worker, code).catch((error: unknown) => {
      this.isChanged = true;
      throw error;
    });
    this.advertised = { worker, code };
  }

  private workIn(wait: number): void {
    if (!this.isStarted || wait >= this.wait) return;
    realClock.clearTimeout(this.timer);
    this.wait = wait;
    this.timer = realClock.setTimeout(() => {
      this.wait = Infinity;
      this.working = inBackground(() => this.working.then(() => this.work()));
    }, wait);
    (this.timer as NodeJS.Timeout).unref();
  }

  private async work(): Promise<void> {
    try {
      if (this.isChanged && this.isStarted) await this.advertise();
      if (this.isStarted) await this.check();
    } catch {
      // The dispatcher reports a store that is failing, and this is tried again.
    }
    if (this.parts.isShared) this.workIn(CHECK_EVERY);
  }

  private async check(): Promise<void> {
    const { store, logger } = this.parts;
    const due = await store.earliest(store.clock.now(), MAX_OF_A_KIND);
    const workers = due.length > 0 ? await this.parts.workers() : null;
    const missing = new Set<string>();
    for (const job of due.filter((job) => workers?.lackCodeFor(job))) {
      const key = job.queue === '' ? `job ${job.name}` : `handler ${job.queue}`;
      if (!this.warned.has(key) && !missing.has(key)) logProblem(logger, noHandler(job));
      missing.add(key);
    }
    this.warned = missing;
  }
}
