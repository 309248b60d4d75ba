// Makes the parts of the engine, and gives each what it uses. No part knows this file. One run passes through
// dispatcher.ts, claimer.ts, runner.ts, recording.ts and committer.ts, in that order.
import type { Clock } from '../../time/clock.js';
import type { Logger } from '../logger.js';
import { cancelOvertakenRuns } from '../model/advance.js';
import type { Change, Process } from '../model/change.js';
import { noteStart } from '../model/edits.js';
import { MAX_HISTORY } from '../model/history.js';
import { CODE_QUEUE, newToken } from '../model/job.js';
import { describeCode, Workers } from '../queries/workers.js';
import { Registry } from '../registry.js';
import { eachJob, namePages } from '../store/read-all.js';
import type { Backend, IndexFilter, Store } from '../store/store.js';
import { Places } from './admission.js';
import { Chores } from './background.js';
import { ClaimCommits } from './claim-commits.js';
import { Claimer } from './claimer.js';
import { ClockWatch } from './clock-watch.js';
import { CodeWatch } from './code-watch.js';
import { Committer, type CommitterParts } from './committer.js';
import { Connection } from './connection.js';
import { Declarer } from './declarer.js';
import { Dispatcher } from './dispatcher.js';
import { FinishedJobs } from './finished-jobs.js';
import { FullWatch } from './full-watch.js';
import { untilIdle } from './idle.js';
import { Lease } from './lease.js';
import { Lifecycle } from './lifecycle.js';
import { Limiter } from './limiter.js';
import { Membership } from './membership.js';
import { OverrunWatch } from './overrun-watch.js';
import { Pacer } from './pacer.js';
import { Questions } from './questions.js';
import { Reconciler } from './reconciler.js';
import { type RecorderParts, Recording } from './recording.js';
import { Reporter } from './reporter.js';
import { runMembers } from './run-members.js';
import { Runner } from './runner.js';
import { StorageRetry } from './storage-retry.js';
import { Tallier } from './tallier.js';

export interface EngineSettings {
  readonly clock: Clock;
  readonly concurrency: number;
  /** For a handler that is defined with no `concurrency` of its own. */
  readonly handlerConcurrency: number;
  readonly historyLimit: number;
  readonly retention: number;
  /** Whether finished jobs are also bounded in number. */
  readonly boundsFinished: boolean;
  readonly logger: Logger;
}

/** The parts that the scheduler's own calls use. */
export interface Engine {
  readonly isDurable: boolean;
  readonly store: Store;
  readonly registry: Registry;
  readonly connection: Connection;
  readonly declarer: Declarer;
  readonly edits: Committer;
  readonly runner: Runner;
  readonly reporter: Reporter;
  readonly lifecycle: Lifecycle;
  readonly pacer: Pacer;
  readonly tallier: Tallier;
  idle(): Promise<void>;
  workers(): Promise<Workers>;
  /** A handler has been defined, or taken away. */
  handlersChanged(): void;
}

const MOST_CANCELLING = 1_000_000;
/** The jobs that a start means something for. */
const STARTING: readonly IndexFilter[] = [{ runsOnStart: true }, { states: ['faulted'] }];

export function assemble(backend: Backend, settings: EngineSettings): Engine {
  const { isDurable } = backend;
  const { logger, retention } = settings;
  const timing = { clock: settings.clock, unref: false };
  const registry = new Registry();
  const pacer = new Pacer(settings.clock, isDurable);
  const worker = (): string | null => lease.worker;
  const isStarted = (): boolean => lifecycle.isStarted;
  const workerCount = (): number => membership.workerCount;
  const report = (error: unknown): void => reporter.storageFault(error);
  const retry = new StorageRetry(report);
  const chores = new Chores((work) => retry.whileStarted(work));

  const store = backend.connect({
    clock: settings.clock,
    retention,
    mayMigrate: true,
    isUnref: (name) => registry.isUnref(name),
    storeEmptied(error) {
      reporter.error(error, null);
      lease.lose();
      for (const registration of registry.jobs.values()) declarer.declare(registration);
    },
    report,
  });

  // What the model is told

  const id = String(newToken());
  const processAs = (maker: () => string | null, announces = true): Process => ({
    id,
    announces,
    retention,
    get worker() {
      return maker();
    },
    get isWorker() {
      return worker() !== null;
    },
    // A script that only manages jobs may not have been given the workers' limit.
    get historyLimit() {
      return isDurable && worker() === null ? MAX_HISTORY : settings.historyLimit;
    },
    policyOf: (job) => registry.policyFor(job),
    rulesOf: (job) => registry.rulesFor(job),
    canRun: (job) => registry.canRun(job),
  });
  const asWorker = processAs(worker);
  const asManager = processAs(() => null);

  // Writing

  const tallier = new Tallier(store);

  function announce(change: Change): void {
    tallier.note(change);
    reporter.announce(change);
  }

  function actOn(change: Change): void {
    announce(change);
    finishedJobs?.note(change);
    if (change.isAsking) runner.context.run(() => questions.ask(change));
  }

  const committerParts: Omit<CommitterParts, 'process' | 'attempt'> = {
    store,
    pacer,
    report,
    processInTransaction: processAs(() => null, false),
    beforeBatch: () => clockWatch.check()?.catch(report) ?? null,
    isGivingUp: () => runner.isAbandoning,
    committed(change) {
      actOn(change);
      runner.refresh(change.job, worker());
      // A job that this process could not run may have become one that it can.
      if (claimer.skips(change.job.name)) codeChanged();
    },
    wake(time) {
      finishedJobs?.trim();
      // In memory a look costs nothing, and lets the timer go when no job is left waiting.
      if (!isDurable) dispatcher.wake();
      else if (time < Infinity) dispatcher.wake(time);
    },
  };
  // A management call hears of its failure. A result is tried until it lands, since giving up would run a handler twice.
  const edits = new Committer({ ...committerParts, process: asManager, attempt: (work) => work() });
  const results = new Committer({ ...committerParts, process: asWorker, attempt: (work) => retry.persist(work) });
  const questions = new Questions(results, worker);
  const finishedJobs = settings.boundsFinished ? new FinishedJobs(edits) : null;

  // Running

  const overruns = new OverrunWatch(store.clock, registry, logger);
  const recorderParts: RecorderParts = {
    hasLostLease: (name) => name !== worker() || lease.isLost,
    notRecorded({ name, isGroup, hasBegun, outcome }, error) {
      report(error);
      if (hasBegun && !isGroup && outcome !== 'interrupted') runner.interrupted.push(name);
    },
    finished(execution) {
      runner.finished(execution);
      dispatcher.roomMade();
    },
  };
  const runner: Runner = new Runner({
    registry,
    timing,
    logger,
    now: () => store.clock.now(),
    hasLease: (name) => name === worker() && lease.isHeld,
    runGroup: (group) => runMembers({ store, registry, results, run: (claim) => runner.run(claim, group) }, group),
    // The store has the last word, since the job may have been edited from another process.
    cancelTimeCame: ({ name }) => results.send(name, cancelOvertakenRuns),
    report: (error, { name, view }) => reporter.error(error, name, view),
    beginning: (execution) => reporter.attemptBegins(execution),
    began: (execution) => overruns.watch(execution),
    ended(execution, ending, pause) {
      lease.attemptEnded(runner.executions.size);
      overruns.ended(execution);
      results.submit(new Recording(recorderParts, execution, ending, pause));
      dispatcher.roomMade();
    },
  });
  const reporter: Reporter = new Reporter(runner, registry, logger);

  // Claiming

  const commits = new ClaimCommits({ results, report, announce });
  const claimer = new Claimer({
    store,
    registry,
    commits,
    process: asWorker,
    isShared: isDurable,
    dueBy: () => lifecycle.dueBy,
    metJobWithNoCode: () => codeWatch.checkSoon(),
  });
  const limiter = new Limiter({ store, registry, commits, process: asWorker, workerCount });
  const fullWatch = new FullWatch({ store, logger, changed: () => codeWatch.changed() });
  const concurrencyOf = (queue: string): number =>
    queue === CODE_QUEUE ? Infinity : (registry.handlers.get(queue)?.concurrency ?? settings.handlerConcurrency);
  const dispatcher: Dispatcher = new Dispatcher({
    store,
    pacer,
    workerCount,
    async prepare() {
      await clockWatch.check();
      return lease.isHeld;
    },
    peek: (places, workers) => claimer.peek(places, workers),
    claims: [(tick) => claimer.claim(tick), (tick) => limiter.claim(tick)],
    places: () => new Places(settings.concurrency - runner.placesInAll, runner.placesTaken, concurrencyOf),
    skipsUntil: () => claimer.skipsUntil,
    begin(change) {
      actOn(change);
      if (change.started) runner.run(change);
    },
    looked(statuses, places) {
      finishedJobs?.trim();
      fullWatch.looked(statuses, places);
    },
    retry: (work) => retry.whileStarted(work),
    clockSetBack: (step) => clockWatch.sawSetBack(step),
  });
  const clockWatch: ClockWatch = new ClockWatch({
    store,
    edits,
    logger,
    process: asManager,
    isStarted,
    lastSeen: () => dispatcher.lastSeen,
    setBack(step) {
      dispatcher.shiftTimes(step);
      chores.want(lookAtLines);
    },
  });

  function codeChanged(): void {
    claimer.forgetSkipped();
    codeWatch.changed();
    dispatcher.wake();
  }

  async function lookAtLines(): Promise<void> {
    await limiter.wakeAll();
    dispatcher.wake();
  }

  // Being one worker among others

  const lease: Lease = new Lease({
    store,
    report,
    regained: codeChanged,
    lost: () => runner.interruptAll('its lease was lost, so another process may run it again'),
  });
  const membership: Membership = new Membership({
    store,
    lease,
    edits,
    chores,
    isStarted,
    report,
    workerLeft() {
      chores.want(declarer.reclaim);
      chores.want(lookAtLines);
    },
    writesMayBeLost(isAfterOutage) {
      if (store.isLocal) return;
      if (isAfterOutage) reconciler.noteOutage();
      if (!reconciler.hasOutageToDealWith) declarer.forgetOld();
      chores.want(reconciler.reconcile);
    },
  });
  const reconciler = new Reconciler({
    store,
    runner,
    results,
    worker,
    openQuestions: questions.open,
    claimEnded: () => dispatcher.tickEnded(),
    declareLost: () => declarer.declareLost(),
  });
  const ownCode = { registry, fullQueues: fullWatch.queues, worker, isStarted };
  const workers = (): Promise<Workers> => Workers.of(store, ownCode);
  const codeWatch: CodeWatch = new CodeWatch({
    store,
    logger,
    worker,
    workers,
    isShared: isDurable,
    describeCode: () => describeCode(ownCode, !isStarted() && !runner.isEmpty),
  });

  async function heedCancellations(): Promise<void> {
    if (runner.isEmpty && dispatcher.idle === null) return;
    for await (const job of eachJob(store, await store.watched({ kind: 'cancelling' }, MOST_CANCELLING)))
      runner.refresh(job, worker());
  }

  // Opening, starting and stopping

  const declarer: Declarer = new Declarer({
    store,
    registry,
    edits,
    isDurable,
    worker,
    process: asManager,
    flushSoon() {
      const isOpen = (): boolean => connection.isOpenOrOpening;
      if (isOpen()) void retry.during(isOpen, () => connection.flush() ?? Promise.resolve());
    },
    stored: codeChanged,
  });
  let isSubscribed = false;
  const connection: Connection = new Connection({
    store,
    report,
    storeJobs: () => declarer.flush(),
    async beforeClose() {
      await edits.idle;
      await tallier.finish();
      await membership.leave();
      isSubscribed = false;
    },
  });
  const lifecycle: Lifecycle = new Lifecycle({
    connection,
    runner,
    retry,
    reporter,
    logger,
    timing,
    isLocal: store.isLocal,
    steps: {
      async join() {
        await membership.join();
        if (isSubscribed) return;
        await store.subscribe({
          wake: (time) => dispatcher.wake(time),
          runCancelled: () => chores.want(heedCancellations),
          connectionLost: () => membership.connectionLost(),
        });
        isSubscribed = true;
      },
      async prepare() {
        clockWatch.reset();
        await clockWatch.check();
        // The store may have been replaced during a stop, so a later start stores what a new process would.
        const isRestart = isDurable && lifecycle.stops > 0 && lifecycle.dueBy === Infinity;
        if (isRestart) await declarer.declareMissing([...registry.jobs.values()]);
        declarer.forgetOld();
        await connection.flush();
        await membership.rescueAll();
        // Each call of `runDue` would otherwise run the jobs that have `runOnStart`.
        for (const filter of lifecycle.dueBy === Infinity ? STARTING : [])
          for await (const names of namePages(store, filter))
            await edits.applyToUnlocked(names, (change) => noteStart(change, isDurable));
        await limiter.wakeAll();
        await codeWatch.advertise();
      },
      start() {
        claimer.forgetSkipped();
        runner.start();
        codeWatch.start();
        dispatcher.start();
      },
      halt() {
        dispatcher.stop();
        runner.stop();
        fullWatch.stop();
        codeWatch.stop(!runner.isEmpty);
      },
      claimsEnded: () => dispatcher.idle,
      async writesEnded() {
        await chores.idle;
        await results.idle;
      },
    },
  });

  const idle = (): Promise<void> =>
    untilIdle({
      runner,
      wake: () => dispatcher.wake(),
      busy: () => dispatcher.idle ?? results.idle ?? chores.idle,
      hasBacklog: () => dispatcher.hasBacklog,
    });

  function handlersChanged(): void {
    codeChanged();
    if (isStarted()) chores.want(lookAtLines);
  }

  return {
    isDurable,
    store,
    registry,
    connection,
    declarer,
    edits,
    runner,
    reporter,
    lifecycle,
    pacer,
    tallier,
    idle,
    workers,
    handlersChanged,
  };
}
