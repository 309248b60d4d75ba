import type { TickwrightError } from './errors.js';

/**
 * Notes which words of the message name the option or call that would cure the error. The page and the command
 * have their own names for those.
 */
export function withCure<Thrown extends TickwrightError>(error: Thrown, name: string, words: string): Thrown {
  return Object.defineProperty(error, 'cure', { value: { name, words } });
}

/** For an error whose message holds that of another. */
export function withCureOf<Thrown extends TickwrightError>({ cure }: TickwrightError, outer: Thrown): Thrown {
  return cure ? withCure(outer, cure.name, cure.words) : outer;
}
