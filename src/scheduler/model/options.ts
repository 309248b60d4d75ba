// The options that are stored with a job, beside those that it shares with a task.
import { checkName, invalid, isRecord } from '../../errors/checks.js';
import { toJsonValue } from '../../errors/json.js';
import { count, flag, interval, nested, type Option, readOptions, type ValuesOf } from '../../runs/option-table.js';
import type { Overlap } from '../../runs/overlap.js';
import { RUN_OPTIONS, type RunOptions } from '../../runs/rules.js';
import { BoundedCache } from '../../time/bounded-cache.js';
import type { Duration } from '../../time/duration.js';

/** A cap on the runs of all the jobs that have the same key, across all processes. */
export interface LimitOptions {
  key: string;
  /** Default: 1. */
  concurrency?: number;
}

/** The options that are stored with a job. */
export interface StoredOptions extends Omit<RunOptions, 'overlap'> {
  /** When a slot comes during a run: `'skip'` the slot (the default), `'cancel'` the run, or `{ allow: n }` at once. */
  overlap?: Overlap;
  limit?: LimitOptions;
  /** If false, the job is listed but its slots do not run. Default: true. */
  enabled?: boolean;
  /** Whether a run that was cut off is run again. Default: true. */
  rerunInterrupted?: boolean;
  /** `health()` reports the job as `stale` when it has had no success for this long. */
  expectSuccessWithin?: Duration;
  /** Labels, shown by `get` and `list`. */
  properties?: Record<string, unknown>;
}

const MAX_NAME_LENGTH = 200;

/** Control characters would forge lines in a log, and half a surrogate pair does not survive storage. */
export function checkJobName(what: string, name: unknown): string {
  const text = checkName(what, name);
  if (text.length <= MAX_NAME_LENGTH && !/[\p{Cc}\p{Cs}]/u.test(text)) return text;
  throw invalid(what, `at most ${MAX_NAME_LENGTH} characters, with no control characters or unpaired surrogates`, name);
}

const KEY: Option<string> = { shape: { type: 'text' }, fallback: undefined, read: checkJobName };

const LABELS: Option<object> = {
  shape: { type: 'map' },
  fallback: {},
  read(what, given) {
    if (isRecord(toJsonValue(what, given))) return given as object;
    throw invalid(what, 'a plain object', given);
  },
};

export const JOB_OPTIONS = {
  ...RUN_OPTIONS,
  limit: nested({ key: KEY, concurrency: count(1) }, "{ key: 'mail', concurrency: 5 }"),
  enabled: flag(true),
  rerunInterrupted: flag(true),
  expectSuccessWithin: interval(),
  properties: LABELS,
} satisfies Record<keyof StoredOptions, Option<unknown>>;

export type JobRules = ValuesOf<typeof JOB_OPTIONS>;

export const NO_OPTIONS: StoredOptions = Object.freeze({});
const DEFAULT_RULES = readOptions(JOB_OPTIONS, NO_OPTIONS);
// Jobs mostly share their options, and each is read from the store anew for each run.
const rulesByText = new BoundedCache(1024, (text) => readOptions(JOB_OPTIONS, JSON.parse(text) as object));

export function rulesFor(options: StoredOptions): JobRules {
  if (options === NO_OPTIONS) return DEFAULT_RULES;
  return rulesByText.get(JSON.stringify(options.properties ? { ...options, properties: undefined } : options));
}
