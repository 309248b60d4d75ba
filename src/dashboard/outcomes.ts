// How the page's views group outcomes.
import type { Outcome } from '../scheduler/model/history.js';

export const PROBLEMS: readonly Outcome[] = ['failed', 'timedOut', 'interrupted', 'missed'];

/** A missed slot is not a run. */
export function runTotals(counts: Readonly<Record<Outcome, number>>): { runs: number; failures: number } {
  const failures = counts.failed + counts.timedOut + counts.interrupted;
  return { runs: counts.succeeded + counts.cancelled + failures, failures };
}
