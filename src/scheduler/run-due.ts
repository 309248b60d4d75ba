// Running what is due and then returning, as a serverless function or an outside cron does.
import { InvalidArgumentError } from '../errors/errors.js';
import { countDown } from '../time/alarm.js';
import { type Clock, sleep } from '../time/clock.js';
import { toDate } from '../time/instant.js';
import type { Engine } from './engine/assemble.js';
import { hasRunsInLine, lookAhead } from './queries/outlook.js';

export interface RunDueResult {
  /** How many attempts the call made. */
  runs: number;
  /** When there is next something for this scheduler to do, or null if there is nothing. */
  nextTime: Date | null;
}

const LOOK_AT_LINES_EVERY = 100;

/**
 * Makes one scheduler's calls of `runDue`, one at a time.
 *
 * @internal
 */
export class DueRunner {
  private calls = 0;
  private stops = 0;
  private last: Promise<unknown> = Promise.resolve();

  /** @param clock - The scheduler's own, since a server's is not known until the store is open. */
  constructor(
    private readonly parts: Pick<Engine, 'store' | 'registry' | 'connection' | 'lifecycle' | 'runner' | 'idle'>,
    private readonly clock: Clock,
    private readonly modulesReady: () => Promise<unknown>,
  ) {}

  get isBusy(): boolean {
    return this.calls > 0;
  }

  /** The calls made so far start nothing more. It gives a promise of their end, if there are any. */
  stop(): Promise<unknown> | null {
    this.stops++;
    return this.isBusy ? this.last : null;
  }

  run(timeout: number): Promise<RunDueResult> {
    const { lifecycle } = this.parts;
    if (lifecycle.isWanted && !this.isBusy)
      throw new InvalidArgumentError('The scheduler is started, so it runs what is due already. Wait with idle().');
    const { stops } = this;
    const calledAt = this.clock.now();
    const timeLeft = (): number => (stops === this.stops ? calledAt + timeout - this.clock.now() : 0);
    this.calls++;
    const running = this.last
      .then(() => this.lookAndWork(timeLeft))
      .finally(() => lifecycle.stop(null))
      .finally(() => this.calls--);
    this.last = running.catch(() => undefined);
    return running;
  }

  private async lookAndWork(timeLeft: () => number): Promise<RunDueResult> {
    const { store, connection, runner } = this.parts;
    const { attemptsBegun } = runner;
    await this.modulesReady();
    await connection.flush();
    const dueBy = store.clock.now();
    let outlook = await lookAhead(this.parts);
    const hasWork =
      outlook.isDue ||
      (outlook.hasLines && (await hasRunsInLine(this.parts, dueBy, timeLeft()))) ||
      (await this.hasRunsCutOff());
    if (hasWork && timeLeft() > 0) {
      await this.work(dueBy, timeLeft);
      await connection.open();
      outlook = await lookAhead(this.parts);
    }
    return { runs: runner.attemptsBegun - attemptsBegun, nextTime: toDate(outlook.nextTime) };
  }

  /** A run that a crash has cut off is not due until a worker has found that out. */
  private async hasRunsCutOff(): Promise<boolean> {
    const { store } = this.parts;
    return (await store.roster()).hasLapsed || (await store.departedHolders()).length > 0;
  }

  private async work(dueBy: number, timeLeft: () => number): Promise<void> {
    const { lifecycle } = this.parts;
    const timeout = timeLeft();
    // The stop below waits for this one, and hears of any failure.
    const giveUp = (): unknown => lifecycle.stop(0).catch(() => undefined);
    const deadline = timeout === Infinity ? null : countDown({ clock: this.clock, unref: false }, timeout, giveUp);
    try {
      await lifecycle.start(this.modulesReady(), dueBy);
      while (lifecycle.isWanted && !(await this.isDone(dueBy, timeLeft))) await sleep(LOOK_AT_LINES_EVERY);
      await lifecycle.stop(null);
    } finally {
      deadline?.disarm();
    }
  }

  private async isDone(dueBy: number, timeLeft: () => number): Promise<boolean> {
    const { parts } = this;
    await parts.idle();
    if (!parts.lifecycle.isWanted) return true;
    const hasWaiting = await parts.connection.borrow(() => hasRunsInLine(parts, dueBy, timeLeft()));
    // A run may have left its line meanwhile. Under a rate, it then waits in the runner for its time.
    await parts.idle();
    return !hasWaiting && parts.runner.isEmpty;
  }
}
