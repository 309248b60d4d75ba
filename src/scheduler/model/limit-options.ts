import { InvalidDurationError } from '../../errors/errors.js';
import { count, interval, nested, type Option } from '../../runs/option-table.js';
import { type Duration, toInterval } from '../../time/duration.js';
import { NAME_OPTION } from './names.js';

/** At most `max` attempts start in any stretch of `per`, spread evenly. */
export interface RateOptions {
  max: number;
  /** It needs a unit, as in `'1s'`. */
  per: Exclude<Duration, number>;
}

/** A cap on the runs of all the jobs that have the same key, across all processes. */
export interface LimitOptions {
  /** Default: the name of the job's handler or, for a job from `add`, the job's own. */
  key?: string;
  /** The most runs in flight. Default: 1, or no cap if there is a `rate` or `perTenant`. */
  concurrency?: number;
  /** The most runs of one tenant in flight. */
  perTenant?: number;
  rate?: RateOptions;
}

/** Null stands for no cap. */
export interface Caps {
  readonly concurrency: number | null;
  readonly perTenant: number | null;
  readonly rate: { readonly max: number; readonly per: number } | null;
}

export interface Limit extends Caps {
  readonly key: string;
}

export interface LimitRules extends Caps {
  readonly key: string | null;
}

const CAP: Option<number | null> = { ...count(), fallback: null };

const PER: Option<number> = {
  shape: interval().shape,
  fallback: undefined,
  read(what, given) {
    // Read as milliseconds, `per: 60` would let through a thousand times what was meant.
    if (typeof given === 'number')
      throw new InvalidDurationError(`${what}: ${given} has no unit. Write '${given}s' or '${given}ms'.`);
    return toInterval(what, given);
  },
};

const FIELDS = nested(
  {
    key: NAME_OPTION,
    concurrency: CAP,
    perTenant: CAP,
    rate: nested({ max: count(), per: PER }, "{ max: 10, per: '1s' }"),
  },
  "{ key: 'mail', concurrency: 5 }",
);

export const LIMIT_OPTION: Option<LimitRules | null> = {
  ...FIELDS,
  read(what, given) {
    const limit = FIELDS.read(what, given) as LimitRules;
    const hasCap = (limit.concurrency ?? limit.perTenant ?? limit.rate) !== null;
    return hasCap ? limit : { ...limit, concurrency: 1 };
  },
};
