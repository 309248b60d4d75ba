import { MissingDependencyError } from './errors.js';

// The first is Node's for `import`. The second is that of `require`, Jest and webpack.
const NOT_FOUND: readonly unknown[] = ['ERR_MODULE_NOT_FOUND', 'MODULE_NOT_FOUND'];

/**
 * What to throw when an optional peer fails to load. Call it from a `catch` around the `await import()` itself: bundlers
 * pass over a missing package only when they see that `try`.
 */
export function peerFault(name: string, cause: unknown): unknown {
  if (!NOT_FOUND.includes((cause as { code?: unknown } | null | undefined)?.code)) return cause;
  return new MissingDependencyError(`This backend needs a package that is not installed. Run: npm install ${name}`, {
    cause,
  });
}
