import { checkPolicy } from './ask.js';
import type { Policy } from './interfaces.js';

/** Starting in lower case, to go inside a sentence. */
export function phraseFor(policy: Pick<Policy, 'describe'>): string {
  return policy.describe?.() ?? 'by a custom policy';
}

/** Says a policy in English. A policy of your own can have a `describe` method. */
export function describe(policy: Policy): string {
  checkPolicy('The argument of describe', policy);
  return capitalised(phraseFor(policy));
}

export function capitalised(phrase: string): string {
  return phrase.replace(/^\[*./, (start) => start.toUpperCase());
}
