// The shape of the settings. It checks them, and the JSON Schema for editors is generated from it.
import { z } from 'zod';
import { hasMethod, isRecord } from '../errors/checks.js';
import { show } from '../errors/show.js';
import { NOTIFY_EVENTS } from '../monitoring/notify.js';
import { POLICY_KEYS } from '../policies/json/policy-keys.js';
import type { Shape } from '../policies/shape.js';
import { HANDLER_OPTIONS, NOT_FOR } from '../scheduler/job-options.js';
import { JOB_OPTIONS } from '../scheduler/model/options.js';
import { MAX_HISTORY } from '../scheduler/model/history.js';
import type { JobKind } from '../scheduler/model/spec.js';
import { delay, interval, keysOf, object, timeZone } from './shapes.js';

const count = z.int().min(1);
const enabled = z.boolean().optional();
const policyKeys = keysOf(POLICY_KEYS);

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

const env = z.record(z.string(), z.string()).describe('Further environment variables for commands.').optional();
const shell = z.string().min(1).describe('The program that runs commands. Default: /bin/sh.').optional();
// The reader checks a URL, since an error here would show it.
const url = z.string().describe('"${NAME}" stands for an environment variable.');
const ping = url.describe("A dead man's switch, which is told when a run starts and ends.").optional();

const commandOptions = {
  cwd: z.string().describe("The command's folder, relative to this file. Default: this file's.").optional(),
  env,
  shell,
  user: z.string().min(1).describe('The user to run the command as.').optional(),
  output: z.enum(['keep', 'discard']).describe('Whether what the command prints is logged and kept.').optional(),
};

export const COMMAND_KEYS = Object.keys(commandOptions);

/** A job gives either `run` or `command`, which the reader checks. */
const work = {
  run: code.optional(),
  isolate: z.boolean().describe('Runs the module in a thread of its own for each attempt.').optional(),
  command: z
    .union([z.string(), z.array(z.string())], {
      error: 'must be text for the shell, or a list of a program and its arguments. Put a number or `true` in quotes.',
    })
    .describe('Text for the shell, or a program and its arguments.')
    .optional(),
  ...commandOptions,
  ping,
};

const HAS_WORK = { anyOf: [{ required: ['run'] }, { required: ['command'] }] };

/** What a declaration has besides the options that are stored. */
const DECLARED: Record<string, Shape> = {
  data: { type: 'any', description: 'Reaches the job as run.data.' },
  revision: { type: 'integer', min: 0 },
};

function optionsOf(kind: JobKind): Record<string, z.ZodType> {
  const stored = Object.entries(JOB_OPTIONS).map(([name, { shape }]) => [name, shape] as const);
  const shapes = [...stored, ...Object.entries(DECLARED)].filter(([name]) => !NOT_FOR[kind].includes(name));
  return keysOf(Object.fromEntries(shapes));
}

/** An entry under `handlers` is its code alone, or has the code under `run` beside its options. */
export function hasHandlerOptions(entry: unknown): entry is Record<string, unknown> {
  return isRecord(entry) && !hasMethod(entry, 'execute');
}

const handlerShapes = Object.entries(HANDLER_OPTIONS).map(([name, { shape }]) => [name, shape] as const);
const handler = z.union(
  [
    code.refine((entry) => !hasHandlerOptions(entry), { abort: true }),
    object({ run: code, ...keysOf(Object.fromEntries(handlerShapes)) }),
  ],
  { error: ({ input }) => `must name a module, or have one under run; got ${show(input)}.` },
);

/** A heading with everything under it commented out is null. */
function section(entry: z.ZodType): z.ZodType {
  return z.record(z.string(), entry).nullish();
}

export const storeSchema = object({
  sqlite: z.string().min(1).describe('The database file, relative to this file.'),
  postgres: object({
    url: z.string().describe('A PostgreSQL URL. "${NAME}" stands for an environment variable.'),
    name: z.string().describe('The schema.').optional(),
    lockDuration: interval.optional(),
    migrate: z.boolean().describe('False leaves making the tables to `tickwright migrate`.').optional(),
  }),
  bullmq: object({
    url: z.string().describe('A Redis URL. "${NAME}" stands for an environment variable.'),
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
  env,
  shell,
  defaults: object({ ...commandOptions, ...optionsOf('job') })
    .describe('Options for every job and group that has none of its own.')
    .nullish(),
  notify: z
    .union([url, object({ url, on: z.array(z.enum(NOTIFY_EVENTS)).optional() })], {
      error: 'must be a URL, or have one under url.',
    })
    .describe('A webhook that is told when jobs fail, miss slots, go stale or recover.')
    .optional(),
  modules: z.array(object({ name: z.string().min(1), use: code, options: z.unknown().optional(), enabled })).nullish(),
  handlers: section(handler),
  jobs: section(object({ ...work, ...policyKeys, ...optionsOf('job') }).meta(HAS_WORK)),
  groups: section(
    object({
      jobs: section(object({ ...work, ...optionsOf('member') }).meta(HAS_WORK)),
      ping,
      ...policyKeys,
      ...optionsOf('group'),
    }),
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
