import { invalid } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { scheduleOf } from '../policies/combinators/jitter.js';
import type { Policy } from '../policies/interfaces.js';
import { count, nested, type Option } from './option-table.js';

/** When a slot comes during a run: `'skip'` the slot, `'cancel'` the run, or `allow` so many runs at once. */
export type Overlap = 'skip' | 'cancel' | { readonly allow: number };

const MODES = ['skip', 'cancel'];
const ALLOW = nested({ allow: count() }, '{ allow: 2 }');

export const OVERLAP_OPTION: Option<Overlap> = {
  shape: { type: 'either', shapes: [{ type: 'choice', choices: MODES }, ALLOW.shape] },
  fallback: 'skip',
  read(what, given) {
    if (typeof given === 'object') return ALLOW.read(what, given) as Overlap;
    if (MODES.includes(given as string)) return given as Overlap;
    throw invalid(what, "'skip', 'cancel' or, for a job, { allow: 2 }", given);
  },
};

/** How many runs may be open at once. */
export function runsAllowed(overlap: Overlap): number {
  return typeof overlap === 'object' ? overlap.allow : 1;
}

export function checkOverlapFits(overlap: Overlap, policy: Policy): void {
  if (overlap === 'skip' || scheduleOf(policy) !== null) return;
  throw new InvalidArgumentError(
    'overlap needs a schedule, such as every(…) or cron(…). A timer names its next slot only when a run has ended.',
  );
}
