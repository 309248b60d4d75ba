import type { Schema } from './schema.js';

/** The earliest wake time that meets the condition, among the variable `queues` and outside `skip`. */
export function nextWake({ jobs }: Schema, condition: string): string {
  return `(
    SELECT min(first.wake_at) FROM unnest(queues) AS q (queue), LATERAL (
      SELECT wake_at FROM ${jobs} WHERE queue = q.queue AND wake_at ${condition} AND name <> ALL (skip)
      ORDER BY wake_at LIMIT 1
    ) AS first
  )`;
}
