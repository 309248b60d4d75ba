import { checkBoolean, checkInteger, checkName, checkOptions, invalid, isRecord } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { toJsonValue } from '../errors/json.js';
import { show } from '../errors/show.js';
import { flag, type Option, readOptions } from '../runs/option-table.js';
import { RUN_OPTIONS } from '../runs/rules.js';
import type { Clock } from '../time/clock.js';
import type { JobKind, StoredOptions } from './records/spec.js';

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
  /** Aborting it removes the job. */
  signal?: AbortSignal;
  /** If true, the job's timer does not keep the process alive. In memory only. */
  unref?: boolean;
  /** It must be the scheduler's own. */
  clock?: Clock;
}

/** A group says when, so it has the options about slots. */
export type GroupOptions = Omit<JobOptions, 'data' | 'timeout' | 'retry' | 'stopOnError' | 'rerunInterrupted'>;

/** A member has the options about its own runs. */
export type MemberOptions<Data = unknown> = Omit<JobOptions<Data>, 'missed' | 'grace' | 'catchUpLimit' | 'unref'>;

const LABELS: Option<object> = {
  shape: { type: 'map' },
  fallback: {},
  read(what, given) {
    if (isRecord(toJsonValue(what, given))) return given as object;
    throw invalid(what, 'a plain object', given);
  },
};

/** The options that are stored with a job. */
export const JOB_OPTIONS = { ...RUN_OPTIONS, enabled: flag(true), rerunInterrupted: flag(true), properties: LABELS };

const STORED_NAMES = Object.keys(JOB_OPTIONS) as (keyof StoredOptions)[];
export const SETTING_NAMES = [...STORED_NAMES, 'data'];
export const DECLARE_NAMES = [...SETTING_NAMES, 'replace', 'revision'];
export const JOB_OPTION_NAMES = [...DECLARE_NAMES, 'signal', 'unref', 'clock'];

/** The options that each kind does not take. */
export const NOT_FOR: Record<JobKind, readonly string[]> = {
  job: [],
  group: ['data', 'timeout', 'retry', 'stopOnError', 'rerunInterrupted'],
  member: ['missed', 'grace', 'catchUpLimit', 'runOnStart', 'overlap', 'unref'],
};
const MAX_NAME_LENGTH = 200;
const NO_OPTIONS: StoredOptions = Object.freeze({});

/** Control characters would forge lines in a log, and half a surrogate pair does not survive storage. */
export function checkJobName(what: string, name: unknown): string {
  const text = checkName(what, name);
  if (text.length <= MAX_NAME_LENGTH && !/[\p{Cc}\p{Cs}]/u.test(text)) return text;
  throw invalid(what, `at most ${MAX_NAME_LENGTH} characters, with no control characters or unpaired surrogates`, name);
}

export function checkOptionNames(kind: JobKind, options: object, allowed: readonly string[]): void {
  checkOptions(`A ${kind}`, options, allowed);
  const misplaced = NOT_FOR[kind].find((name) => (options as Record<string, unknown>)[name] !== undefined);
  if (misplaced === undefined) return;
  throw new InvalidArgumentError(
    `A ${kind} has no option ${show(misplaced)}. Give it to ${kind === 'group' ? 'each member' : 'the group'}.`,
  );
}

/** Checks the options that are stored, and copies them as plain data. */
export function toStoredOptions(options: StoredOptions): StoredOptions {
  let stored: Record<string, unknown> | undefined;
  for (const key in options) {
    const name = key as keyof StoredOptions;
    if (STORED_NAMES.includes(name) && options[name] !== undefined) (stored ??= {})[name] = options[name];
  }
  if (stored === undefined) return NO_OPTIONS;
  readOptions(JOB_OPTIONS, options);
  if (stored.maxCount === Infinity) delete stored.maxCount;
  return JSON.parse(JSON.stringify(stored)) as StoredOptions;
}

export function readRevision({ revision = 0, replace = false }: DeclareOptions): number {
  checkBoolean('replace', replace);
  return checkInteger('revision', revision, 0);
}
