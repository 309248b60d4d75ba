// How the page's views group outcomes.
import type { Outcome } from '../scheduler/model/history.js';

export const FAILURES: readonly Outcome[] = ['failed', 'timedOut', 'interrupted'];
export const PROBLEMS: readonly Outcome[] = [...FAILURES, 'missed'];
/** A missed slot is not a run. */
export const RUNS: readonly Outcome[] = [...FAILURES, 'succeeded', 'cancelled'];
/** A run that was cancelled or interrupted may never have begun, so it does not show how long the handler takes. */
export const COMPLETED_RUNS: readonly Outcome[] = ['succeeded', 'failed', 'timedOut'];

export function runTotals(counts: Readonly<Record<Outcome, number>>): { runs: number; failures: number } {
  const sum = (outcomes: readonly Outcome[]): number => outcomes.reduce((total, outcome) => total + counts[outcome], 0);
  return { runs: sum(RUNS), failures: sum(FAILURES) };
}
