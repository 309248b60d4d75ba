// The options that are stored with a job, beside those that it shares with a task.
import { invalid, isRecord } from '../../errors/checks.js';
import { toJsonValue } from '../../errors/json.js';
import { flag, interval, type Option, readOptions, type ValuesOf } from '../../runs/option-table.js';
import type { Overlap } from '../../runs/overlap.js';
import { RUN_OPTIONS, type RunOptions } from '../../runs/rules.js';
import { BoundedCache } from '../../time/bounded-cache.js';
import type { Duration } from '../../time/duration.js';
import { type Limit, LIMIT_OPTION, type LimitOptions } from './limit-options.js';
import { NAME_OPTION } from './names.js';

/** The options that are stored with a job. */
export interface StoredOptions extends Omit<RunOptions, 'overlap'> {
  /** When a slot comes during a run: `'skip'` the slot (the default), `'cancel'` the run, or `{ allow: n }` at once. */
  overlap?: Overlap;
  limit?: LimitOptions;
  /** Whom the job is for. Under a limit, the tenants that have runs waiting take turns. */
  tenant?: string;
  /** If false, the job is listed but its slots do not run. Default: true. */
  enabled?: boolean;
  /** Whether a run that was cut off is run again. Default: true. */
  rerunInterrupted?: boolean;
  /** `health()` reports the job as `stale` when it has had no success for this long. */
  expectSuccessWithin?: Duration;
  /** Labels, shown by `get` and `list`. */
  properties?: Record<string, unknown>;
}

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
  limit: LIMIT_OPTION,
  tenant: NAME_OPTION,
  enabled: flag(true),
  rerunInterrupted: flag(true),
  expectSuccessWithin: interval(),
  properties: LABELS,
} satisfies Record<keyof StoredOptions, Option<unknown>>;

export type JobRules = Omit<ValuesOf<typeof JOB_OPTIONS>, 'tenant' | 'properties'>;

/** The rules that a handler can give defaults for, as a worker applies them to one job. */
export interface AttemptRules extends Pick<JobRules, 'retry' | 'timeout'> {
  readonly limit: Limit | null;
}

export const NO_OPTIONS: StoredOptions = Object.freeze({});
const DEFAULT_RULES = readOptions(JOB_OPTIONS, NO_OPTIONS);
// Jobs mostly share their options, and each is read from the store anew for each run.
const rulesByText = new BoundedCache(1024, (text) => readOptions(JOB_OPTIONS, JSON.parse(text) as object));

export function rulesFor(options: StoredOptions): JobRules {
  if (options === NO_OPTIONS) return DEFAULT_RULES;
  // Labels differ from job to job, and set no rule.
  return rulesByText.get(JSON.stringify({ ...options, tenant: undefined, properties: undefined }));
}
