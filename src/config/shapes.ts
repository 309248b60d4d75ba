// Turns the shapes that policies and options declare into validators.
import { z } from 'zod';
import { DAYS_KEYS } from '../policies/json/data-forms.js';
import { checkHasUnit } from '../policies/json/data-node.js';
import { POLICY_KEYS } from '../policies/json/policy-keys.js';
import type { Shape } from '../policies/shape.js';
import { toDelay, toInterval } from '../time/duration.js';
import { toZone } from '../time/zone-names.js';
import { expectation, got } from './wording.js';

/** The message of an unknown key is the list of known ones, from which `validate` suggests. */
export function object<Keys extends z.ZodRawShape>(keys: Keys): z.ZodObject<Keys, z.core.$strict> {
  return z.strictObject(keys, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? Object.keys(keys).join() : undefined),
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

function duration(read: typeof toDelay): z.ZodType {
  const check = (value: unknown): void => {
    if (value === null || value === undefined) throw new Error('is missing. Give a duration, such as 30s or 1h30m.');
    checkHasUnit(value);
    read('', value);
  };
  return z
    .unknown()
    .superRefine(checkedBy(check))
    .meta({
      anyOf: [{ type: 'string', pattern: '[A-Za-z]' }, { const: 0 }, { type: 'object' }],
      description: 'A duration with a unit, such as 30s or 1h30m.',
    });
}

export const delay = duration(toDelay);
export const interval = duration(toInterval);
export const timeZone = z.string().superRefine(checkedBy(toZone)).describe('An IANA name, such as Europe/Berlin.');

const policy: z.ZodType = z.lazy(() => object(keysOf({ ...POLICY_KEYS, ...DAYS_KEYS }))).meta({ id: 'policy' });

const PLAIN = {
  boolean: z.boolean(),
  text: z.string(),
  factor: z.number().min(1),
  delay,
  interval,
  map: z.record(z.string(), z.unknown()),
  any: z.unknown(),
  zone: timeZone,
  policy,
};

function checkerOf(shape: Shape): z.ZodType {
  switch (shape.type) {
    case 'integer':
      return shape.max === undefined ? z.int().min(shape.min) : z.int().min(shape.min).max(shape.max);
    case 'choice':
      return z.enum(shape.choices);
    case 'list':
      return z.array(schemaOf(shape.items));
    case 'object':
      return object(keysOf(shape.fields, shape.required));
    case 'either':
      return z.union(shape.shapes.map(schemaOf), {
        error: ({ input }) => `must be ${expectation(shape)}${got(input)}`,
      });
    default:
      return PLAIN[shape.type];
  }
}

function schemaOf(shape: Shape): z.ZodType {
  let schema = checkerOf(shape);
  if (shape.isLeftToReader)
    schema = z.unknown().meta({ ...z.toJSONSchema(schema, { target: 'draft-7' }), $schema: undefined });
  return shape.description === undefined ? schema : schema.describe(shape.description);
}

/** The keys of an object. Each may be left out unless it is among the `required`. */
export function keysOf(
  shapes: Readonly<Record<string, Shape>>,
  required: readonly string[] = [],
): Record<string, z.ZodType> {
  return Object.fromEntries(
    Object.entries(shapes).map(([key, shape]) => [
      key,
      required.includes(key) ? schemaOf(shape) : schemaOf(shape).optional(),
    ]),
  );
}
