import type { Schema } from './schema.js';

/** Unlike `<> ALL (skip)`, this makes a hash table of the variable `skip`, which may be long. */
export const NOT_SKIPPED = 'name NOT IN (SELECT unnest(skip))';

/** The earliest wake time that meets the condition, among the variable `queues` and outside `skip`. */
export function nextWake({ jobs }: Schema, condition: string): string {
  return `(
    SELECT min(first.wake_at) FROM unnest(queues) AS q (queue), LATERAL (
      SELECT wake_at FROM ${jobs} WHERE queue = q.queue AND wake_at ${condition} AND ${NOT_SKIPPED}
      ORDER BY wake_at LIMIT 1
    ) AS first
  )`;
}
