// The parts of the engine, and what they share. One run passes through three of them:
//   dispatcher.ts claims it, worker.ts has an execution.ts make the attempt, and writer.ts puts the result on record.
import { StartContext } from '../../runs/context.js';
import type { AlarmSettings } from '../../time/alarm.js';
import type { Clock } from '../../time/clock.js';
import type { Logger } from '../logger.js';
import type { Middleware } from '../middleware.js';
import type { Change, Process } from '../model/change.js';
import { MAX_HISTORY } from '../model/history.js';
import { newToken } from '../model/job.js';
import { Registry } from '../registry.js';
import type { Backend, Store } from '../store/store.js';
import { askPolicy } from './ask-policy.js';
import { ClockWatch } from './clock-watch.js';
import { CodeWatch } from './code-watch.js';
import { Declarer } from './declarer.js';
import { Dispatcher } from './dispatcher.js';
import { OverrunWatch } from './overrun-watch.js';
import { Pacer } from './pacer.js';
import { Reconciler } from './reconciler.js';
import { Reporter } from './reporter.js';
import { Rescuer } from './rescuer.js';
import { StorageRetry } from './storage-retry.js';
import { Worker } from './worker.js';
import { Writer } from './writer.js';

export interface EngineSettings {
  readonly clock: Clock;
  readonly concurrency: number;
  readonly historyLimit: number;
  readonly retention: number;
  readonly logger: Logger;
}

export class Engine {
  readonly isDurable: boolean;
  readonly store: Store;
  readonly registry = new Registry();
  readonly reporter: Reporter = new Reporter(this);
  readonly retry = new StorageRetry(this.reporter);
  readonly dispatcher: Dispatcher;
  readonly worker: Worker = new Worker(this);
  readonly rescuer: Rescuer = new Rescuer(this);
  readonly reconciler: Reconciler = new Reconciler(this);
  readonly declarer: Declarer = new Declarer(this);
  readonly clockWatch: ClockWatch = new ClockWatch(this);
  readonly codeWatch: CodeWatch = new CodeWatch(this);
  readonly overruns: OverrunWatch = new OverrunWatch(this);
  readonly pacer: Pacer;
  /** The tokens of the questions that policies have been asked here, and have not yet answered. */
  readonly openQuestions = new Set<number>();
  /** What the model is told. `worker` is set while the scheduler is started. */
  readonly process: Process;
  /** For management calls. A failure goes to the caller. */
  readonly edits: Writer;
  /** For what becomes of runs. A failure is retried, since giving up would run a handler twice. */
  readonly results: Writer;
  /** For the timers of timeouts. */
  readonly timing: AlarmSettings;
  /** Whether runs may begin. */
  isStarted = false;
  context = new StartContext();
  /** Outermost first. It is replaced and never altered, so an attempt keeps the chain that it began with. */
  middleware: readonly Middleware[] = [];

  constructor(
    backend: Backend,
    readonly settings: EngineSettings,
  ) {
    const { registry } = this;
    const isWorker = (): boolean => this.store.worker !== null;
    const store = backend.connect({
      ...settings,
      // A script that only manages jobs may not have been given the workers' limit.
      get historyLimit(): number {
        return backend.isDurable && !isWorker() ? MAX_HISTORY : settings.historyLimit;
      },
      isUnref: (name) => registry.isUnref(name),
      wake: (time) => this.dispatcher.wake(time),
      workerDied: () => this.rescuer.lookForAbandoned(),
      writesMayBeLost: (isAfterOutage) => this.rescuer.lookForLost(isAfterOutage),
      runCancelled: () => this.rescuer.lookForCancelled(),
      leaseLost: (worker) => this.worker.loseLease(worker),
      leaseTaken: () => this.codeWatch.changed(),
      storeEmptied: (error) => {
        this.reporter.error(error, null);
        this.worker.loseLease(null);
        for (const registration of registry.jobs.values()) this.declarer.declare(registration);
      },
      report: (error) => this.reporter.storageFault(error),
    });
    this.store = store;
    this.timing = { clock: settings.clock, unref: false };
    this.isDurable = backend.isDurable;
    this.pacer = new Pacer(store, backend.isDurable);
    this.dispatcher = new Dispatcher(this);
    const manager: Process = {
      id: String(newToken()),
      worker: null,
      retention: settings.retention,
      policyOf: (job) => registry.policyFor(job),
      canRun: (job) => registry.canRun(job),
    };
    this.process = {
      ...manager,
      get worker(): string | null {
        return store.worker;
      },
    };
    this.edits = new Writer(this, manager, (write) => write());
    this.results = new Writer(this, this.process, (write) => this.record(write));
  }

  now(): number {
    return this.store.clock.now();
  }

  private async record(write: () => Promise<void>): Promise<void> {
    // In memory no result can be lost, so the runs that fall due together all start before any is put on record.
    if (!this.isDurable) await this.dispatcher.idle;
    await this.retry.persist(write);
  }

  /** Acts on a change that is now on record. */
  committed(change: Change): void {
    if (change.events.length > 0) this.reporter.announce(change);
    if (change.isAsking) this.context.run(() => askPolicy(this, change));
  }
}
