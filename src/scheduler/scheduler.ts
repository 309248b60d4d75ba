import {
  checkBoolean,
  checkFunction,
  checkInteger,
  checkLimit,
  checkOptions,
  hasMethod,
  invalid,
} from '../errors/checks.js';
import { DuplicateJobError, InvalidArgumentError, UnsupportedRuntimeError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import type { Policy } from '../policies/interfaces.js';
import { readOptions } from '../runs/option-table.js';
import { node } from '../runtime/node.js';
import { checkClock, type Clock } from '../time/clock.js';
import { type Duration, toDelay } from '../time/duration.js';
import { DAY } from '../time/units.js';
import { DEFINITION_OPTION_NAMES, type HandlerDefinition, type HandlerName, toDefinition } from './define-handler.js';
import { assemble, type Engine } from './engine/assemble.js';
import type { SchedulerEvents } from './events.js';
import { checkHandler, type JobHandler } from './handler.js';
import {
  type GroupOptions,
  HANDLER_OPTIONS,
  type HandlerOptions,
  type JobOptions,
  type MemberOptions,
} from './job-options.js';
import { checkLogger, type Logger } from './logger.js';
import { JobManager } from './management.js';
import { MemoryStore } from './memory/memory-store.js';
import type { Middleware } from './middleware.js';
import { MAX_HISTORY } from './model/history.js';
import { enabledModules } from './modules.js';
import { type Health, health } from './queries/health.js';
import type { StartedWorkers } from './queries/workers.js';
import { Registrar } from './registrar.js';
import { duplicate } from './registry.js';
import { DueRunner, type RunDueResult } from './run-due.js';
import { scheduledMethodsOf } from './scheduled.js';
import { checkSchema } from './schema.js';
import { type Backend, backendOf } from './store/store.js';

/** An add-on, such as a logger. It listens with `scheduler.on`, and may add jobs. */
export interface SchedulerModule<Options = unknown> {
  readonly name: string;
  /** Called when the scheduler is made. If it is async, `start` waits for it. */
  init(scheduler: Scheduler, options: Options): unknown;
  /** Passed to `init`. Default: an empty object. */
  readonly options?: Options;
  /** Default: true. */
  readonly enabled?: boolean;
}

export interface SchedulerOptions {
  modules?: readonly SchedulerModule[];
  /** Default: in memory. */
  backend?: Backend;
  /** Default: the system clock. */
  clock?: Clock;
  /** If false, `start` stores the jobs and runs none, so this process only manages them. Default: true. */
  enabled?: boolean;
  /** The most runs in flight in this process. The rest wait their turn. Default: 1,000 with a store, and no limit in memory. */
  concurrency?: number;
  /** How many successes are kept in each job's history, and how many other entries. Default: 100. */
  historyLimit?: number;
  /** How long a finished job that was made with `create` is kept, if its last slot went well. Default: 7 days, and in memory at most 10,000 jobs. */
  retention?: Duration;
  /** Default: one that prints warnings and errors to the console. */
  logger?: Pick<Logger, 'warn' | 'error'> & Partial<Logger>;
}

/** Jobs that share one timer, and run one after another. */
export interface JobGroup {
  readonly name: string;
  /** Adds a member, to run after those added before it. */
  add<Data>(name: string, handler: JobHandler<Data>, options?: MemberOptions<Data>): JobGroup;
}

const NO_OPTIONS = Object.freeze({});
// So that a backlog cannot start all at once.
const CONCURRENCY_WITH_STORE = 1000;
// So that one handler's backlog leaves room for the others.
const HANDLER_CONCURRENCY_WITH_STORE = 100;

/** Named jobs, with history and management, in memory or on a durable backend. */
export class Scheduler extends JobManager {
  readonly #engine: Engine;
  readonly #registrar: Registrar;
  readonly #logger: Logger;
  readonly #isEnabled: boolean;
  readonly #modulesReady: Promise<unknown>;
  readonly #dueRunner: DueRunner;

  constructor(options: SchedulerOptions = {}) {
    if (node === null)
      throw new UnsupportedRuntimeError('A Scheduler needs Node.js. In a browser or an edge runtime, use a Task.');
    checkOptions('Scheduler', options, [
      'modules',
      'backend',
      'clock',
      'enabled',
      'concurrency',
      'historyLimit',
      'retention',
      'logger',
    ]);
    const {
      backend = backendOf(false, (host) => new MemoryStore(host)),
      historyLimit = 100,
      retention = 7 * DAY,
    } = options;
    if (typeof (backend as Partial<Backend> | null)?.isDurable !== 'boolean' || !hasMethod(backend, 'connect'))
      throw invalid('backend', 'what sqlite(), postgres() or bullmq() returns', backend);
    const modules = enabledModules(options.modules ?? []);
    const clock = checkClock(options.clock);
    const logger = checkLogger(options.logger);
    const concurrency = checkLimit('concurrency', options.concurrency);
    const hasDefaultCaps = backend.isDurable && options.concurrency === undefined;
    const engine = assemble(backend, {
      clock,
      logger,
      concurrency: hasDefaultCaps ? CONCURRENCY_WITH_STORE : concurrency,
      handlerConcurrency: hasDefaultCaps ? HANDLER_CONCURRENCY_WITH_STORE : concurrency,
      historyLimit: checkInteger('historyLimit', historyLimit, 1, MAX_HISTORY),
      retention: toDelay('retention', retention),
      boundsFinished: !backend.isDurable && options.retention === undefined,
    });
    const registrar = new Registrar(engine, clock);
    super(engine, registrar);
    this.#engine = engine;
    this.#registrar = registrar;
    this.#logger = logger;
    this.#isEnabled = checkBoolean('enabled', options.enabled ?? true);
    // A module may start or stop the scheduler from its `init`.
    this.#dueRunner = new DueRunner(engine, clock, () => this.#modulesReady);
    this.#modulesReady = Promise.all(modules.map((module) => module.init(this, module.options ?? {})));
    // A module that fails makes `start` reject.
    this.#modulesReady.catch(() => undefined);
  }

  /** The names given to `define`. */
  get handlerNames(): string[] {
    return [...this.#engine.registry.handlers.keys()];
  }

  /** The logger that the scheduler prints through, for modules to share. It never throws. */
  get logger(): Logger {
    return this.#logger;
  }

  /** The time on the scheduler's clock. */
  now(): Date {
    return new Date(this.#engine.store.clock.now());
  }

  /**
   * Adds a job, before or after `start`. It is checked at once, and stored by `start`, `flush` or any management call.
   *
   * @param policy - Null for a job that runs only by `runNow` or `runOnStart`.
   */
  add<Data>(
    name: string,
    handler: JobHandler<Data>,
    policy: Policy | null,
    options: JobOptions<Data> = NO_OPTIONS,
  ): this {
    this.#registrar.register(
      this.#registrar.prepare('job', name, checkHandler(handler), policy, options, null),
      options.signal,
    );
    return this;
  }

  /** Adds a group, and gives the means to add its members. One that replaces another keeps its members. */
  group(name: string, policy: Policy, options: GroupOptions = NO_OPTIONS): JobGroup {
    this.#registrar.register(this.#registrar.prepare('group', name, null, policy, options, null), options.signal);
    const group: JobGroup = {
      name,
      add: (member, handler, memberOptions = {}) => {
        if (this.#engine.registry.jobs.get(name)?.definition.kind !== 'group' || member === name) {
          throw new InvalidArgumentError(
            `${show(member)} cannot join ${show(name)}: that is its own name, or the group has been removed.`,
          );
        }
        this.#registrar.register(
          this.#registrar.prepare('member', member, checkHandler(handler), null, memberOptions, name),
          memberOptions.signal,
        );
        return group;
      },
    };
    return group;
  }

  /** Adds a job for each of the object's `@scheduled` methods: all of them, or if one is refused, none. */
  attach(instance: object): this {
    const methods = scheduledMethodsOf(instance);
    const repeated = methods.find(({ name }, index) => methods.findIndex((other) => other.name === name) !== index);
    if (repeated) throw duplicate(repeated.name);
    const prepared = methods.map(({ name, handler, policy, options }) =>
      this.#registrar.prepare('job', name, handler, policy, options, null),
    );
    prepared.forEach((registration, index) => this.#registrar.register(registration, methods[index]?.options.signal));
    return this;
  }

  /** Gives the code of a handler, for jobs made with `create`. The worker applies its options, so they hold for stored jobs too. */
  define<Input, Output>(
    definition: HandlerDefinition<Input, Output>,
    handler: JobHandler<NoInfer<Output>>,
    options?: Omit<HandlerOptions, 'schema'>,
  ): this;
  define<Data>(name: string, handler: JobHandler<Data>, options?: HandlerOptions<unknown, Data>): this;
  define(given: HandlerName, handler: JobHandler, ownOptions: HandlerOptions = NO_OPTIONS): this {
    const { handlers } = this.#engine.registry;
    const { name, options: shared } = toDefinition('The name', given);
    checkOptions('define', ownOptions, [...DEFINITION_OPTION_NAMES, 'replace']);
    if (handlers.has(name) && !checkBoolean('replace', ownOptions.replace ?? false)) {
      throw new DuplicateJobError(
        `There is already a handler named ${show(name)}. Choose another name, or pass replace: true.`,
      );
    }
    const options = { ...shared, ...ownOptions };
    const { concurrency, ...defaults } = readOptions(HANDLER_OPTIONS, options);
    handlers.set(name, { handler: checkHandler(handler), defaults, concurrency, schema: checkSchema(options.schema) });
    this.#engine.handlersChanged();
    return this;
  }

  /** Wraps every attempt from now on. The first middleware that is added is the outermost. */
  use(middleware: Middleware): this {
    checkFunction('The middleware', middleware);
    const { runner } = this.#engine;
    runner.middleware = [...runner.middleware, middleware];
    return this;
  }

  /** What is wrong with the store's jobs, whichever process runs them. It never rejects. */
  health(): Promise<Health> {
    return health(this.#engine);
  }

  /** Which schedulers are started on the store, in all processes, and what they can run. */
  workers(): Promise<StartedWorkers> {
    return this.#engine.connection.borrow(() => this.#engine.workers());
  }

  /** Adds a listener, and returns a function that removes it. */
  on<Name extends keyof SchedulerEvents>(
    event: Name,
    listener: (...args: SchedulerEvents[Name]) => unknown,
  ): () => void {
    return this.#engine.reporter.events.on(event, listener);
  }

  /** Stores the jobs added so far, and begins to run them. */
  async start(): Promise<void> {
    if (this.#dueRunner.isBusy)
      throw new InvalidArgumentError('A call of runDue() is under way. Await it before start().');
    if (this.#isEnabled) await this.#engine.lifecycle.start(this.#modulesReady);
    else await this.#modulesReady.then(() => this.flush());
  }

  /**
   * Starts nothing new, waits for the runs in flight, and closes the store. It can be started again.
   *
   * @param options - After `timeout`, by default never, runs are aborted and recorded as interrupted.
   * @returns The names of the jobs whose runs were aborted.
   */
  async stop(options: { timeout?: Duration } = {}): Promise<{ interrupted: string[] }> {
    checkOptions('stop', options, ['timeout']);
    const { lifecycle, runner } = this.#engine;
    const timeout = options.timeout === undefined ? null : toDelay('timeout', options.timeout);
    const runningDue = this.#dueRunner.stop();
    // A `runDue` that is only reading the store closes it itself.
    if (runningDue && !lifecycle.isWanted && runner.isEmpty) return runningDue.then(() => ({ interrupted: [] }));
    return { interrupted: await lifecycle.stop(timeout) };
  }

  /**
   * Runs what is due now, waits for it, and stops. It is for a scheduler that is not started, as in a serverless function.
   *
   * @param options - After `timeout`, by default never, runs are aborted and recorded as interrupted.
   */
  async runDue(options: { timeout?: Duration } = {}): Promise<RunDueResult> {
    checkOptions('runDue', options, ['timeout']);
    const timeout = options.timeout === undefined ? Infinity : toDelay('timeout', options.timeout);
    this.#refuseInHandler('runDue');
    if (!this.#isEnabled) throw new InvalidArgumentError('This scheduler has enabled: false, so it runs nothing.');
    return this.#dueRunner.run(timeout);
  }

  /** Resolves when this process has no attempt in flight, and nothing due. */
  async idle(): Promise<void> {
    this.#refuseInHandler('idle');
    const { lifecycle } = this.#engine;
    await lifecycle.callsEnded;
    if (lifecycle.isStarted) await this.flush();
    await this.#engine.idle();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
  }

  #refuseInHandler(call: string): void {
    if (this.#engine.runner.caller)
      throw new InvalidArgumentError(`A handler cannot call ${call}(), which would wait for that handler to end.`);
  }
}
