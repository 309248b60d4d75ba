export const SCOPE = 'tickwright';
export const HANDLER = 'tickwright.handler';

export type Labeller = (job: { readonly name: string; readonly handler: string | null }) => string;

// The conventions' name for a value that is not one of the known few.
const OTHER = '_OTHER';
const MAX_NAMES = 100;

/** A job from `add` is its own handler. A program may add any number of those, so only the first are named. */
export function handlerLabeller(): Labeller {
  const names = new Set<string>();
  return ({ name, handler }) => {
    if (handler !== null) return handler;
    if (names.size < MAX_NAMES) names.add(name);
    return names.has(name) ? name : OTHER;
  };
}
