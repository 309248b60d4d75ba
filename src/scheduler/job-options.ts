import { checkBoolean, checkInteger, checkLimit, checkOptions } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { copyOf, toJsonValue } from '../errors/json.js';
import { show } from '../errors/show.js';
import type { Policy } from '../policies/interfaces.js';
import type { PolicyData } from '../policies/json/plain-data.js';
import { count, type Option } from '../runs/option-table.js';
import { checkOverlapFits } from '../runs/overlap.js';
import type { Clock } from '../time/clock.js';
import { JOB_OPTIONS, NO_OPTIONS, rulesFor, type StoredOptions } from './model/options.js';
import type { JobKind } from './model/spec.js';
import type { DataSchema } from './schema.js';

/** What can be stored with a job, and changed by `update`. */
export interface JobSettings<Data = unknown> extends StoredOptions {
  /** Reaches the handler as `run.data`. */
  data?: Data;
}

export interface DeclareOptions<Data = unknown> extends JobSettings<Data> {
  /** Swaps a job of the same name, where otherwise that would be an error. */
  replace?: boolean;
  /** A lower revision never overwrites a higher one in the store. Default: 0. */
  revision?: number;
}

export interface JobOptions<Data = unknown> extends DeclareOptions<Data> {
  /** Aborting it takes the job's code out of this process. In memory that removes the job; a store keeps it. */
  signal?: AbortSignal;
  /** If true, the job's timer does not keep the process alive. In memory only. */
  unref?: boolean;
  /** It must be the scheduler's own. */
  clock?: Clock;
}

export interface CreateOptions<Data = unknown> extends DeclareOptions<Data> {
  /** A name given to `define`, or what `defineHandler` returns. */
  handler: string | { readonly name: string; readonly options: object };
  /** Null for a job that runs only by `runNow` or `runOnStart`. */
  policy: Policy | PolicyData | null;
}

/** What `define` takes. `retry`, `timeout` and `limit` are for its jobs that have no such option of their own. */
export interface HandlerOptions<Input = unknown, Output = Input> extends Pick<
  StoredOptions,
  'retry' | 'timeout' | 'limit'
> {
  /** `create` and `update` refuse data that fails it, and a run gets its output. */
  schema?: DataSchema<Input, Output>;
  /** Its most runs in flight in this process. Default: the scheduler's `concurrency` if that was given, or else 100 with a store. */
  concurrency?: number;
  /** Swaps a handler of the same name, where otherwise that would be an error. */
  replace?: boolean;
}

const CONCURRENCY: Option<number | null> = { ...count(), fallback: null, read: checkLimit };

export const HANDLER_OPTIONS = {
  retry: JOB_OPTIONS.retry,
  timeout: JOB_OPTIONS.timeout,
  limit: JOB_OPTIONS.limit,
  concurrency: CONCURRENCY,
};

const ABOUT_RUNS = ['data', 'timeout', 'retry', 'stopOnError', 'rerunInterrupted'] as const;
const ABOUT_SLOTS = ['missed', 'grace', 'catchUpLimit', 'runOnStart', 'overlap', 'limit', 'unref'] as const;

/** A group says when, so it has the options about slots. */
export type GroupOptions = Omit<JobOptions, (typeof ABOUT_RUNS)[number]>;

/** A member has the options about its own runs. */
export type MemberOptions<Data = unknown> = Omit<JobOptions<Data>, (typeof ABOUT_SLOTS)[number]>;

const STORED_NAMES = Object.keys(JOB_OPTIONS) as (keyof StoredOptions)[];
export const SETTING_NAMES = [...STORED_NAMES, 'data'];
export const DECLARE_NAMES = [...SETTING_NAMES, 'replace', 'revision'];
export const JOB_OPTION_NAMES = [...DECLARE_NAMES, 'signal', 'unref', 'clock'];

/** The options that each kind does not take. */
export const NOT_FOR: Record<JobKind, readonly string[]> = { job: [], group: ABOUT_RUNS, member: ABOUT_SLOTS };

export function checkOptionNames(kind: JobKind, options: StoredOptions | object, allowed: readonly string[]): void {
  checkOptions(`A ${kind}`, options, allowed);
  if (kind === 'job') return;
  const given = options as Record<string, unknown>;
  const misplaced = NOT_FOR[kind].find((name) => given[name] !== undefined);
  if (misplaced !== undefined) {
    const other = kind === 'group' ? 'each member' : 'the group';
    throw new InvalidArgumentError(`A ${kind} has no option ${show(misplaced)}. Give it to ${other}.`);
  }
  if (typeof given.overlap === 'object' && given.overlap !== null)
    throw new InvalidArgumentError("A group runs one pass at a time, so its overlap is 'skip' or 'cancel'.");
}

/** Checks the options that are stored, and copies them as plain data. */
export function toStoredOptions(options: StoredOptions, policy: Policy | null = null): StoredOptions {
  let stored: Record<string, unknown> | undefined;
  for (const key in options) {
    const name = key as keyof StoredOptions;
    if (options[name] === undefined || !STORED_NAMES.includes(name)) continue;
    JOB_OPTIONS[name].read(name, options[name]);
    if (options[name] !== Infinity) (stored ??= {})[name] = options[name];
  }
  if (stored === undefined) return NO_OPTIONS;
  const copy = copyOf<StoredOptions>(stored);
  if (policy !== null && copy.overlap !== undefined) checkOverlapFits(rulesFor(copy).overlap, policy);
  return copy;
}

export function toStoredData(data: unknown, isDurable: boolean): unknown {
  return isDurable ? toJsonValue('data', data) : data;
}

export function readRevision({ revision = 0, replace = false }: DeclareOptions): number {
  checkBoolean('replace', replace);
  return checkInteger('revision', revision, 0);
}
