// The shape of the settings. It checks them, and the JSON Schema for editors is generated from it.
import { z } from 'zod';
import { show } from '../errors/show.js';
import { SHIFTS } from '../policies/combinators/business-days.js';
import { DAY_RULES } from '../policies/schedules/calendar-trigger-policy.js';
import { DIALECTS } from '../policies/schedules/cron.js';
import { checkHasUnit } from '../policies/json/data-node.js';
import { MAX_HISTORY } from '../scheduler/records/history.js';
import { MISSED_MODES } from '../runs/rules.js';
import { toDelay, toInterval } from '../time/duration.js';
import { toZone } from '../time/zone-names.js';

/** The message of an unknown key is the list of known ones, from which `validate` suggests. */
function object<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? Object.keys(shape).join() : undefined),
  });
}

/** Turns one of the library's own checks into an issue, so that a rule exists once. */
function checkedBy(check: (value: unknown) => unknown): (value: unknown, context: z.RefinementCtx) => void {
  return (value, context) => {
    try {
      check(value);
    } catch (error) {
      context.addIssue({ code: 'custom', message: (error as Error).message.replace(/^: /, '') });
    }
  };
}

const DURATION_FORMS = { anyOf: [{ type: 'string', pattern: '[A-Za-z]' }, { const: 0 }, { type: 'object' }] };

function duration(read: typeof toDelay): z.ZodType {
  const check = (value: unknown): void => {
    if (value === null || value === undefined) throw new Error('is missing. Give a duration, such as 30s or 1h30m.');
    checkHasUnit(value);
    read('', value);
  };
  return z
    .unknown()
    .superRefine(checkedBy(check))
    .meta({ ...DURATION_FORMS, description: 'A duration with a unit, such as 30s or 1h30m.' });
}

const delay = duration(toDelay);
const interval = duration(toInterval);
const count = z.int().min(1);
const texts = z.array(z.string());
const timeZone = z.string().superRefine(checkedBy(toZone)).describe('An IANA name, such as Europe/Berlin.');
const enabled = z.boolean().optional();

const policy: z.ZodType = z.lazy(() => object({ ...policyShape, days: texts.optional() })).meta({ id: 'policy' });

/** Which keys go together is left to `policyFromJSON`. */
export const policyShape = z
  .object({
    timeZone,
    cron: z.string().describe('Such as "0 9 * * 1-5". Put it in quotes.'),
    calendar: z.string().describe('minute;hour;day of month;month;year;day of week'),
    dayRule: z.enum(DAY_RULES),
    dialect: z.enum(DIALECTS),
    timer: z
      .unknown()
      .meta({ ...DURATION_FORMS, description: 'The wait after each run, or { firstDelay, interval }.' }),
    every: interval,
    at: z.union([z.string(), texts], { error: 'must be an instant such as 2027-01-01T09:00Z, or a list of them.' }),
    hourly: z.int().min(0).max(59),
    daily: z.string().describe('Such as "15:30".'),
    weekly: z.string().describe('Such as "Sunday, 2:00".'),
    monthly: z.string().describe('Such as "31, 2:00".'),
    calendarInterval: object({ days: count, weeks: count, months: count, years: count }).partial(),
    backoff: object({ initial: interval, factor: z.number().min(1).optional(), max: interval.optional() }),
    union: z.array(policy),
    intersection: z.array(policy),
    except: z.array(policy),
    businessDays: policy,
    holidays: texts,
    weekend: z.array(z.union([z.string(), z.int()])),
    shift: z.enum(SHIFTS),
    between: policy,
    from: z.string(),
    until: z.string(),
    spread: policy,
    window: interval,
    key: z.string(),
    jitter: policy,
    max: interval,
    custom: z.string().describe('A name given to definePolicy.'),
    options: z.unknown(),
  })
  .partial().shape;

/** Settings given as an object may hold the code itself. */
const code = z
  .unknown()
  .refine((value) => (typeof value === 'string' && value !== '') || value === Object(value), {
    error: ({ input }) =>
      input === undefined
        ? 'is missing. Give a module, such as ./jobs/report.js#send'
        : `must name a module; got ${show(input)}.`,
  })
  .meta({
    type: 'string',
    description: 'A module, relative to this file, with #name for an export other than the default.',
  });

const common = {
  enabled,
  maxCount: count.optional(),
  revision: z.int().min(0).optional(),
  properties: z.record(z.string(), z.unknown()).optional(),
};
const aboutSlots = { missed: z.enum(MISSED_MODES).optional(), grace: delay.optional(), catchUpLimit: count.optional() };
const aboutRuns = {
  run: code,
  data: z.unknown().optional().describe('Reaches the job as run.data.'),
  timeout: interval.optional(),
  retry: object({
    attempts: count,
    delay: delay.optional(),
    factor: z.number().min(1).optional(),
    maxDelay: delay.optional(),
  }).optional(),
  stopOnError: enabled,
  rerunInterrupted: enabled,
};

/** A heading with everything under it commented out is null. */
function section(entry: z.ZodType): z.ZodType {
  return z.record(z.string(), entry).nullish();
}

export const storeSchema = object({
  sqlite: z.string().min(1).describe('The database file, relative to this file.'),
  bullmq: object({
    url: z.string().describe('A Redis or PostgreSQL URL. "${NAME}" stands for an environment variable.'),
    name: z.string().optional(),
    lockDuration: interval.optional(),
    stalledInterval: interval.optional(),
  }),
}).partial();

export const settingsSchema = object({
  $schema: z.string().optional(),
  timeZone: timeZone.optional(),
  enabled,
  concurrency: count.optional(),
  historyLimit: count.max(MAX_HISTORY).optional(),
  retention: delay.optional(),
  store: storeSchema.optional(),
  modules: z.array(object({ name: z.string().min(1), use: code, options: z.unknown().optional(), enabled })).nullish(),
  handlers: section(code),
  jobs: section(object({ ...aboutRuns, ...policyShape, ...aboutSlots, ...common })),
  groups: section(
    object({ jobs: section(object({ ...aboutRuns, ...common })), ...policyShape, ...aboutSlots, ...common }),
  ),
});

/** The JSON Schema of a settings file, for editors. It is also in the package as `tickwright/schema.json`. */
export function jsonSchema(): Record<string, unknown> {
  return {
    title: 'Tickwright settings',
    patternProperties: { '^x-': {} },
    ...z.toJSONSchema(settingsSchema, { target: 'draft-7' }),
  };
}
