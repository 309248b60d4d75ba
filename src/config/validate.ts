import type { z } from 'zod';
import type { Path } from '../errors/path.js';
import { suggest } from '../errors/suggest.js';
import type { Problems } from './problems.js';
import { wording } from './wording.js';

/** Of several shapes, a value that is wrong only inside was plainly meant as that one, whose issues say more. */
function issuesOfIntendedShape({ errors }: z.core.$ZodIssueInvalidUnion): z.core.$ZodIssue[] | undefined {
  return errors.find((issues) => issues.every(({ code, path }) => path.length > 0 || code === 'unrecognized_keys'));
}

function report(issues: readonly z.core.$ZodIssue[], at: Path, problems: Problems): void {
  for (const issue of issues) {
    const path = [...at, ...(issue.path as Path)];
    const inner = issue.code === 'invalid_union' ? issuesOfIntendedShape(issue) : undefined;
    if (inner !== undefined) report(inner, path, problems);
    else if (issue.code !== 'unrecognized_keys') problems.add(path, issue.message);
    else
      for (const key of issue.keys)
        problems.add(
          [...path, key],
          `This key is not known here. ${/^[\d*]/.test(key) ? 'If it is part of a value with a comma, put that in quotes.' : suggest(key, issue.message.split(','))}`,
        );
  }
}

/** Adds a problem for each place where the value does not have the schema's shape. */
export function validate(schema: z.ZodType, value: unknown, at: Path, problems: Problems): void {
  report(schema.safeParse(value, { error: wording }).error?.issues ?? [], at, problems);
}
