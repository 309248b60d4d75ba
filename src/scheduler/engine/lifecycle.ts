import { StartContext } from '../../runs/context.js';
import { countDown } from '../../time/alarm.js';
import { nextTick, within } from '../../time/clock.js';
import { SECOND } from '../../time/units.js';
import { noteStart } from '../model/edits.js';
import { namePages } from '../queries/list.js';
import type { Engine } from './engine.js';
import type { Activity } from './worker.js';

const WAIT_FOR_CLEAN_UPS = 5 * SECOND;

/** Starts and stops the engine. Calls take effect one at a time, in order. */
export class Lifecycle {
  /** How many times `stop` has been called. */
  stops = 0;
  private last: Promise<unknown> = Promise.resolve();
  private starting: Promise<void> | null = null;
  private isUp = false;

  constructor(private readonly engine: Engine) {}

  async start(modulesReady: Promise<unknown>): Promise<void> {
    const { engine, stops } = this;
    const context = new StartContext();
    const started = this.inOrder(async () => {
      if (this.isUp) return;
      try {
        await modulesReady;
        await engine.declarer.open();
        if (!engine.store.isLocal) await engine.store.join();
      } catch (error) {
        await engine.declarer.close();
        throw error;
      }
      engine.context = context;
      if (stops !== this.stops) return;
      this.isUp = true;
      engine.worker.isAbandoning = false;
      engine.retry.started();
      // A store that is open but failing is tried until it recovers, and `start` does not wait for that.
      await new Promise<void>((resolve) => {
        this.starting = engine.retry.whileStarted(() => this.begin(stops).finally(resolve));
      });
      await this.settled();
    });
    // A start that follows a stop from the same handler would otherwise wait for that handler to end.
    if (engine.worker.caller?.isStopping) started.catch((error: unknown) => engine.reporter.error(error, null));
    else await started;
  }

  /** The names of the jobs whose runs were aborted. */
  async stop(timeout: number | null): Promise<string[]> {
    const { engine } = this;
    const { caller } = engine.worker;
    for (let activity = caller ?? null; activity; activity = activity.group) activity.isStopping = true;
    this.stops++;
    this.halt(timeout);
    if (timeout === 0) this.abandon(caller);
    const deadline = timeout ? countDown(engine.timing, timeout, () => this.abandon(caller)) : null;
    const stopped = this.inOrder(() => this.drainAndClose(timeout)).finally(() => deadline?.disarm());
    // A handler cannot wait for its own end. The store closes when that has been recorded.
    return caller ? engine.worker.idle(caller).then(() => [...engine.worker.interrupted]) : stopped;
  }

  /** Resolves once every promise that can settle without waiting has, so what a call made due has begun. */
  async settled(): Promise<void> {
    if (!this.engine.store.isLocal) return;
    await Promise.resolve();
    await new Promise<void>((resolve) => nextTick(resolve));
  }

  private async begin(stops: number): Promise<void> {
    const { engine } = this;
    const { store, edits, isDurable } = engine;
    if (store.worker === null) await store.join();
    engine.clockWatch.reset();
    await engine.clockWatch.check();
    await engine.declarer.flush();
    await engine.rescuer.rescueAll();
    for (const filter of [{ runOnStart: true }, { state: 'faulted' }] as const) {
      for await (const names of namePages(store, filter, '', store.batchSize))
        await edits.applyToUnlocked(names, (change) => noteStart(change, isDurable));
    }
    await engine.codeWatch.advertise();
    if (stops !== this.stops) return;
    engine.isStarted = true;
    engine.codeWatch.start();
    engine.settings.logger.info({}, 'the scheduler has started');
    engine.reporter.emit('start');
    engine.dispatcher.start();
  }

  private halt(timeout: number | null): void {
    this.engine.isStarted = false;
    this.engine.retry.stopping(timeout === null ? undefined : Infinity);
    this.engine.dispatcher.setAlarm(Infinity);
    this.engine.codeWatch.stop();
  }

  private abandon(caller: Activity | undefined): void {
    this.engine.retry.stopping(0);
    this.engine.worker.abandon(caller);
  }

  private async drainAndClose(timeout: number | null): Promise<string[]> {
    const { engine, isUp } = this;
    this.halt(timeout);
    await this.starting;
    await engine.dispatcher.idle;
    engine.codeWatch.stop();
    await engine.worker.idle();
    await engine.rescuer.idle;
    await engine.results.idle;
    const { cleanUps } = engine.worker;
    if (cleanUps.size > 0 && !(await within(WAIT_FOR_CLEAN_UPS, Promise.all(cleanUps))))
      engine.settings.logger.warn({ kind: 'cleanUp' }, "stop() has given up waiting for a run's clean-up");
    cleanUps.clear();
    await engine.declarer.close();
    this.isUp = false;
    if (isUp) {
      engine.settings.logger.info({}, 'the scheduler has stopped');
      engine.reporter.emit('stop');
    }
    return engine.worker.interrupted.splice(0);
  }

  private inOrder<Result>(step: () => Promise<Result>): Promise<Result> {
    const result = this.last.then(step);
    this.last = result.catch(() => undefined);
    return result;
  }
}
