import { checkFunction, hasMethod, invalid } from '../errors/checks.js';
import { withoutPasswords } from '../errors/show.js';
import type { Attempt } from '../runs/attempt.js';
import { type Run, RunView } from '../runs/run.js';
import type { Logger } from './logger.js';
import { runIdOf } from './model/history.js';
import type { Job, OpenRun } from './model/job.js';
import { addLine, CUT_OUTPUT_AFTER, cutOutput } from './model/output.js';

/** What a job's handler is told. */
export interface JobRun<Data = unknown> extends Run<Data> {
  readonly name: string;
  /** The same for every attempt at this job and slot, in any process: use it as an idempotency key. */
  readonly id: string;
  /** For a job made with `create`, the name given to `define`. Otherwise null. */
  readonly handler: string | null;
  /** The job's option `tenant`, or null. */
  readonly tenant: string | null;
  /** How many of the job's runs in a row had failed when this attempt began. */
  readonly consecutiveFailures: number;
  /** Gives a line of text to the logger, and keeps it as the run's `output`: the first 2 kB and the last 14 kB. */
  readonly log: (text: string) => void;
  /** Has `stop()` wait for clean-up that outlasts the attempt, for up to 5 seconds after the last run has ended. */
  waitUntil(cleanUp: PromiseLike<unknown>): void;
}

export interface JobObject<Data = unknown> {
  execute(run: JobRun<Data>): unknown;
  /** Called when a run's last attempt has failed. */
  error?(cause: unknown, run: JobRun<Data>): unknown;
}

/** A job's code. It may be async. */
export type JobHandler<Data = unknown> = ((run: JobRun<Data>) => unknown) | JobObject<Data>;

export function checkHandler(handler: unknown): JobHandler {
  if (typeof handler === 'function' && hasMethod(handler.prototype, 'execute')) {
    throw invalid('The handler', 'an instance, and not the class itself', handler);
  }
  const isObject =
    hasMethod(handler, 'execute') && ((handler as JobObject).error === undefined || hasMethod(handler, 'error'));
  if (typeof handler === 'function' || isObject) {
    const { execute = handler, error } = (isObject ? handler : {}) as Record<string, unknown>;
    checkFunction('The handler', execute);
    if (error !== undefined) checkFunction("The handler's error method", error);
    return handler as JobHandler;
  }
  throw invalid('The handler', 'a function, or an object with an execute method and perhaps an error method', handler);
}

/** The text of a handler that `command` has made. */
export function commandOf(handler: JobHandler | null): string | null {
  const { command } = (handler ?? {}) as { command?: unknown };
  return typeof command === 'string' ? withoutPasswords(command) : null;
}

/** What all the runs of one scheduler share. */
export interface RunHost {
  readonly cleanUps: Set<PromiseLike<unknown>>;
  readonly logger: Logger;
}

export class JobRunView extends RunView implements JobRun {
  readonly name: string;
  readonly id: string;
  readonly handler: string | null;
  readonly tenant: string | null;
  readonly consecutiveFailures: number;
  readonly #host: RunHost;
  #output: string | undefined;

  constructor({ name, spec, progress }: Job, run: OpenRun, source: Attempt, host: RunHost) {
    super(run, progress.position.lastSuccessfulSlot, spec.data, source);
    this.name = name;
    this.id = runIdOf(name, run.slot, run.trigger, run.request);
    this.handler = spec.declared.handler;
    this.tenant = spec.options.tenant ?? null;
    this.consecutiveFailures = progress.position.consecutiveFailures;
    this.#host = host;
  }

  static outputOf(view: JobRunView): string | undefined {
    return view.#output;
  }

  /** It is bound, so that a handler can take it out of `run` or pass it on. */
  get log(): (text: string) => void {
    return (text) => {
      if (typeof text !== 'string') throw invalid('What run.log is given', 'a string', text);
      const line = withoutPasswords(text);
      this.#host.logger.info({ job: this.name, runId: this.id, kind: 'output' }, line);
      const output = addLine(this.#output, line);
      this.#output = output.length > CUT_OUTPUT_AFTER ? cutOutput(output) : output;
    };
  }

  waitUntil(cleanUp: PromiseLike<unknown>): void {
    const forget = (): unknown => this.#host.cleanUps.delete(settled);
    const settled: Promise<unknown> = Promise.resolve(cleanUp).then(forget, forget);
    this.#host.cleanUps.add(settled);
  }
}
