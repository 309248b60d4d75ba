import { StartContext } from '../../runs/context.js';
import { type AlarmSettings, countDown } from '../../time/alarm.js';
import { nextTick, within } from '../../time/clock.js';
import { SECOND } from '../../time/units.js';
import type { Logger } from '../logger.js';
import { inBackground } from './background.js';
import type { Connection } from './connection.js';
import type { Activity } from './execution.js';
import type { Reporter } from './reporter.js';
import type { Runner } from './runner.js';
import type { StorageRetry } from './storage-retry.js';

const WAIT_FOR_CLEAN_UPS = 5 * SECOND;

/** The steps by which the rest of the engine starts and stops, in their order. */
export interface Steps {
  /** Becomes a worker. It may be called again. */
  join(): Promise<void>;
  /** Puts the store in order for this process. It is called again if it fails. */
  prepare(): Promise<void>;
  /** Lets runs begin. The first is claimed after the listeners of `start` have been told. */
  start(): void;
  /** Begins no more runs. It may be called again. */
  halt(): void;
  claimsEnded(): Promise<unknown> | null;
  writesEnded(): Promise<void>;
}

export interface LifecycleParts {
  readonly steps: Steps;
  readonly connection: Pick<Connection, 'open' | 'close'>;
  readonly runner: Runner;
  readonly retry: StorageRetry;
  readonly reporter: Pick<Reporter, 'emit' | 'error'>;
  readonly logger: Logger;
  readonly timing: AlarmSettings;
  /** Whether the store answers with no real wait. */
  readonly isLocal: boolean;
}

/** Starts and stops the engine. Calls take effect one at a time, in order. */
export class Lifecycle {
  /** Whether runs may begin. */
  isStarted = false;
  /** Whether `start` has been called, and has neither failed nor been followed by `stop`. */
  isWanted = false;
  /** How many times `stop` has been called. */
  stops = 0;
  /** Under `runDue`, the time of the call. */
  dueBy = Infinity;
  private last: Promise<unknown> = Promise.resolve();
  private starting: Promise<void> | null = null;
  private isUp = false;

  constructor(private readonly parts: LifecycleParts) {}

  /** Resolves when the starts and stops that have been called so far have ended. */
  get callsEnded(): Promise<unknown> {
    return this.last;
  }

  async start(modulesReady: Promise<unknown>, dueBy = Infinity): Promise<void> {
    const { steps, connection, runner, retry, reporter, isLocal } = this.parts;
    const { stops } = this;
    const context = new StartContext();
    this.isWanted = true;
    const started = this.inOrder(async () => {
      if (this.isUp) return;
      try {
        await modulesReady;
        await connection.open();
        if (!isLocal) await steps.join();
      } catch (error) {
        this.isWanted = false;
        await connection.close();
        throw error;
      }
      runner.context = context;
      if (stops !== this.stops) return;
      this.isUp = true;
      this.dueBy = dueBy;
      runner.isAbandoning = false;
      retry.started();
      // A store that is open but failing is tried until it recovers, and `start` does not wait for that.
      await new Promise<void>((resolve) => {
        this.starting = retry.whileStarted(() => this.begin(stops).finally(resolve));
      });
      await this.settled();
    });
    // A start that follows a stop from the same handler would otherwise wait for that handler to end.
    if (runner.caller?.isStopping) started.catch((error: unknown) => reporter.error(error, null));
    else await started;
  }

  /** The names of the jobs whose runs were aborted. */
  async stop(timeout: number | null): Promise<string[]> {
    const { runner, timing } = this.parts;
    const { caller } = runner;
    for (let activity = caller ?? null; activity; activity = activity.group) activity.isStopping = true;
    this.stops++;
    this.isWanted = false;
    this.halt(timeout);
    if (timeout === 0) this.abandon(caller);
    const deadline = timeout ? countDown(timing, timeout, () => this.abandon(caller)) : null;
    const stopped = this.inOrder(() => this.drainAndClose(timeout)).finally(() => deadline?.disarm());
    // A handler cannot wait for its own end. The store closes when that has been recorded.
    return caller ? runner.idle(caller).then(() => [...runner.interrupted]) : stopped;
  }

  /** Resolves once every promise that can settle without waiting has, so what a call made due has begun. */
  async settled(): Promise<void> {
    if (!this.parts.isLocal) return;
    await Promise.resolve();
    await new Promise<void>((resolve) => nextTick(resolve));
  }

  private async begin(stops: number): Promise<void> {
    const { steps, logger, reporter } = this.parts;
    await steps.join();
    await steps.prepare();
    if (stops !== this.stops) return;
    this.isStarted = true;
    steps.start();
    logger.info({}, 'the scheduler has started');
    reporter.emit('start');
  }

  private halt(timeout: number | null): void {
    this.isStarted = false;
    this.parts.retry.stopping(timeout === null ? undefined : Infinity);
    this.parts.steps.halt();
  }

  private abandon(caller: Activity | undefined): void {
    this.parts.retry.stopping(0);
    this.parts.runner.abandon(caller);
  }

  private async drainAndClose(timeout: number | null): Promise<string[]> {
    const { steps, runner, connection, logger, reporter } = this.parts;
    const { isUp } = this;
    this.halt(timeout);
    await this.starting;
    await steps.claimsEnded();
    await runner.idle();
    await steps.writesEnded();
    const { cleanUps } = runner;
    if (cleanUps.size > 0 && !(await within(WAIT_FOR_CLEAN_UPS, Promise.all(cleanUps))))
      logger.warn({ kind: 'cleanUp' }, "stop() has given up waiting for a run's clean-up");
    cleanUps.clear();
    await connection.close();
    this.isUp = false;
    if (isUp) {
      logger.info({}, 'the scheduler has stopped');
      reporter.emit('stop');
    }
    return runner.interrupted.splice(0);
  }

  private inOrder<Result>(step: () => Promise<Result>): Promise<Result> {
    const result = inBackground(() => this.last.then(step));
    this.last = result.catch(() => undefined);
    return result;
  }
}
