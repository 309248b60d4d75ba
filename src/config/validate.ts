import type { z } from 'zod';
import type { Path } from '../errors/path.js';
import { show } from '../errors/show.js';
import { suggest } from '../errors/suggest.js';
import type { Problems } from './problems.js';

const EXPECTED: Partial<Record<string, string>> = {
  string: 'one piece of text (in quotes, if need be)',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map of keys and values',
  record: 'a map of names',
};

function wording(issue: z.core.$ZodRawIssue): string | undefined {
  const got = `; got ${issue.input === null ? 'nothing' : show(issue.input)}.`;
  if (issue.code === 'invalid_type')
    return issue.input === undefined ? 'is missing.' : `must be ${EXPECTED[issue.expected] ?? issue.expected}${got}`;
  if (issue.code === 'invalid_value') return `must be one of ${issue.values.map(show).join(', ')}${got}`;
  if (issue.code === 'too_small')
    return issue.origin === 'string' ? 'must not be empty.' : `must be at least ${String(issue.minimum)}${got}`;
  return issue.code === 'too_big' ? `must be at most ${String(issue.maximum)}${got}` : undefined;
}

/** Adds a problem for each place where the value does not have the schema's shape. */
export function validate(schema: z.ZodType, value: unknown, at: Path, problems: Problems): void {
  for (const issue of schema.safeParse(value, { error: wording }).error?.issues ?? []) {
    const path = [...at, ...(issue.path as Path)];
    if (issue.code !== 'unrecognized_keys') problems.add(path, issue.message);
    else
      for (const key of issue.keys)
        problems.add(
          [...path, key],
          `This key is not known here. ${/^[\d*]/.test(key) ? 'If it is part of a value with a comma, put that in quotes.' : suggest(key, issue.message.split(','))}`,
        );
  }
}
