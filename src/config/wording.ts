// How a value of the wrong shape is put to someone who is editing a settings file.
import type { z } from 'zod';
import { show } from '../errors/show.js';
import type { Shape } from '../policies/shape.js';

const EXPECTED: Partial<Record<string, string>> = {
  string: 'one piece of text (in quotes, if need be)',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map of keys and values',
  record: 'a map of names',
};

const BY_SHAPE = {
  boolean: 'true or false',
  text: 'text',
  integer: 'a whole number',
  factor: 'a number',
  delay: 'a duration',
  interval: 'a duration',
  zone: 'a time zone',
  policy: 'a policy',
  list: 'a list',
  map: 'a map',
  any: 'any value',
};

export function got(input: unknown): string {
  return `; got ${input === null ? 'nothing' : show(input)}.`;
}

/** What a value of this shape must be, for a value that fits none of several. */
export function expectation(shape: Shape): string {
  switch (shape.type) {
    case 'either':
      return shape.expected ?? shape.shapes.map(expectation).join(', or ');
    case 'choice':
      return shape.choices.map(show).join(' or ');
    case 'object': {
      const fields = Object.entries(shape.fields).map(([key, field]) => `${key}: ${expectation(field)}`);
      return `{ ${fields.join(', ')} }`;
    }
    default:
      return BY_SHAPE[shape.type];
  }
}

export function wording(issue: z.core.$ZodRawIssue): string | undefined {
  const given = got(issue.input);
  if (issue.code === 'invalid_type')
    return issue.input === undefined ? 'is missing.' : `must be ${EXPECTED[issue.expected] ?? issue.expected}${given}`;
  if (issue.code === 'invalid_value') return `must be one of ${issue.values.map(show).join(', ')}${given}`;
  if (issue.code === 'too_small')
    return issue.origin === 'string' ? 'must not be empty.' : `must be at least ${String(issue.minimum)}${given}`;
  return issue.code === 'too_big' ? `must be at most ${String(issue.maximum)}${given}` : undefined;
}
