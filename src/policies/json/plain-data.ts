import type { DayRule, Dialect } from '../../calendar/pattern.js';
import { InvalidArgumentError } from '../../errors/errors.js';
import type { DurationParts } from '../../time/duration.js';

/** A duration in plain data. `toJSON` writes text. */
export type DurationData = string | number | DurationParts;

/** The plain-data form of `days`. */
export interface DaysData {
  days: string[] | PolicyData;
  timeZone?: string;
}

/** A policy as plain data: one key names its kind. `timeZone` is also the default for the policies inside. */
export type PolicyData = { timeZone?: string } & (
  | { timer: DurationData | { firstDelay?: DurationData; interval: DurationData } }
  | { calendar: string; dayRule?: DayRule }
  | { cron: string; dayRule?: DayRule; dialect?: Dialect; key?: string }
  | { rrule: string; from?: string }
  | { every: DurationData; from?: string }
  | { at: string | string[] }
  | { hourly: number }
  | { daily: string }
  | { weekly: string }
  | { monthly: string }
  | { calendarInterval: Pick<DurationParts, 'days' | 'weeks' | 'months' | 'years'>; from: string }
  | { backoff: { initial: DurationData; factor?: number; max?: DurationData } }
  | { union: PolicyData[] }
  | { intersection: PolicyData[] }
  | { except: [PolicyData, PolicyData | DaysData] }
  | {
      businessDays: PolicyData;
      holidays?: string[] | PolicyData;
      weekend?: (string | number)[];
      shift?: 'next' | 'previous';
    }
  | { between: PolicyData; from?: string; until?: string }
  | { spread: PolicyData; window: DurationData; key: string }
  | { jitter: PolicyData; max: DurationData }
  | { custom: string; options?: unknown }
);

export function toPolicyData(policy: object): PolicyData {
  const data = (policy as { toJSON?: () => PolicyData }).toJSON?.();
  if (data !== undefined) return data;
  throw new InvalidArgumentError('A policy of your own has no plain-data form. Register it with definePolicy().');
}
