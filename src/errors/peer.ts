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

/** The releases of an optional peer that work. package.json accepts any, because npm would enforce its range on everyone. */
export interface PeerRange {
  readonly name: string;
  /** The first release that works. */
  readonly oldest: { readonly major: number; readonly minor: number };
  /** Default: every later one works. */
  readonly newestMajor?: number;
}

function isInRange({ oldest, newestMajor = Infinity }: PeerRange, version: string): boolean {
  const [major = 0, minor = 0] = version.split('.').map(Number);
  if (major === oldest.major) return minor >= oldest.minor;
  return major > oldest.major && major <= newestMajor;
}

function describeRange({ oldest, newestMajor }: PeerRange): string {
  const first = `${oldest.major}.${oldest.minor}`;
  return newestMajor === undefined ? `${first} or later` : `${first} to ${newestMajor}.x`;
}

/** The error for a release that is out of range. `found` says which release that is. */
export function unsupportedPeer(entryPoint: string, range: PeerRange, found: string): MissingDependencyError {
  const { name, newestMajor = 'latest' } = range;
  return new MissingDependencyError(
    `${entryPoint} needs ${name} ${describeRange(range)}, but found ${found}. Run: npm install ${name}@${newestMajor}`,
  );
}

/** Refuses a release that is out of range. One whose version is unknown, given as null, is let through. */
export function checkPeer(entryPoint: string, range: PeerRange, version: string | null): void {
  if (version !== null && !isInRange(range, version)) throw unsupportedPeer(entryPoint, range, version);
}

/**
 * Reads a peer's version in the way that Node's own `import()` demands. It gives null if the package is missing, or
 * does not export its package.json.
 *
 * Call it when a plain `await import('name/package.json')` has failed. That form comes first because a bundler takes in
 * the version of the copy that it bundles, and because only that form becomes a `require` in the build for Jest.
 */
export async function versionFromNode(name: string): Promise<string | null> {
  const file = `${name}/package.json`;
  try {
    const manifest = (await import(/* webpackIgnore: true */ /* @vite-ignore */ file, { with: { type: 'json' } })) as {
      default: { version: string };
    };
    return manifest.default.version;
  } catch {
    return null;
  }
}
