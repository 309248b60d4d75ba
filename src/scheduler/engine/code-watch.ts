import { realClock } from '../../time/clock.js';
import { SECOND } from '../../time/units.js';
import { logProblem, MAX_OF_A_KIND, noHandler } from '../queries/problems.js';
import { describeCode, Workers } from '../queries/workers.js';
import type { Engine } from './engine.js';

const CHECK_EVERY = 5 * SECOND;
// A process that keeps adding jobs writes its list no faster than this.
const CHARACTERS_A_MILLISECOND = 200;

/** Tells other processes what code this one has, and warns of a due job that no process has code for. */
export class CodeWatch {
  private isChanged = false;
  private advertised = { worker: null as string | null, code: '' };
  /** The handlers, and the jobs from code, that have been warned of and are still missing. */
  private warned = new Set<string>();
  private timer: unknown = null;
  private wait = Infinity;
  private working: Promise<void> | null = null;

  constructor(private readonly engine: Engine) {}

  start(): void {
    if (this.engine.isDurable) this.workIn(CHECK_EVERY);
  }

  /** Other processes are told if the stop will take a while. It does not wait, since the store may be failing. */
  stop(): void {
    realClock.clearTimeout(this.timer);
    this.wait = Infinity;
    if (this.engine.worker.isEmpty) return;
    this.working = Promise.resolve(this.working).then(() => this.advertise().catch(() => undefined));
  }

  changed(): void {
    this.isChanged = true;
    if (this.engine.isDurable) this.workIn(this.advertised.code.length / CHARACTERS_A_MILLISECOND);
  }

  /** This process has met a due job that it cannot run. */
  checkSoon(): void {
    this.workIn(0);
  }

  async advertise(): Promise<void> {
    const { store, isDurable } = this.engine;
    if (!isDurable) return;
    this.isChanged = false;
    const current = { worker: store.worker, code: describeCode(this.engine) };
    if (current.worker === this.advertised.worker && current.code === this.advertised.code) return;
    await store.advertise(current.code).catch((error: unknown) => {
      this.isChanged = true;
      throw error;
    });
    this.advertised = current;
  }

  private workIn(wait: number): void {
    if (!this.engine.isStarted || wait >= this.wait) return;
    realClock.clearTimeout(this.timer);
    this.wait = wait;
    this.timer = realClock.setTimeout(() => {
      this.wait = Infinity;
      this.working = Promise.resolve(this.working).then(() => this.work());
    }, wait);
    (this.timer as NodeJS.Timeout).unref();
  }

  private async work(): Promise<void> {
    try {
      if (this.isChanged && this.engine.isStarted) await this.advertise();
      if (this.engine.isStarted) await this.check();
    } catch {
      // The dispatcher reports a store that is failing, and this is tried again.
    }
    this.start();
  }

  private async check(): Promise<void> {
    const { engine } = this;
    const due = await engine.store.earliest(engine.now(), MAX_OF_A_KIND);
    const workers = due.length > 0 ? await Workers.of(engine) : null;
    const missing = new Set<string>();
    for (const job of due.filter((job) => workers?.lackCodeFor(job))) {
      const key = job.queue === '' ? `job ${job.name}` : `handler ${job.queue}`;
      if (!this.warned.has(key) && !missing.has(key)) logProblem(engine.settings.logger, noHandler(job));
      missing.add(key);
    }
    this.warned = missing;
  }
}
