import * as api from '@opentelemetry/api';
import { checkPeer, type PeerRange, unsupportedPeer } from '../errors/peer.js';

export const SCOPE = 'tickwright';

// 1.7 is the first in which a histogram can choose its buckets.
const API: PeerRange = { name: '@opentelemetry/api', oldest: { major: 1, minor: 7 }, newestMajor: 1 };

/**
 * The package exports neither its version nor its package.json. It does note its version when an SDK registers, for its
 * other copies to read. If none has yet, only a release with no metrics is refused.
 */
function registeredVersion(): string | null {
  const registry = Reflect.get(globalThis, Symbol.for('opentelemetry.js.api.1')) as { version?: string } | undefined;
  return registry?.version ?? null;
}

export function checkApiVersion(): void {
  checkPeer('tickwright/opentelemetry', API, registeredVersion());
  if (!('metrics' in api)) throw unsupportedPeer('tickwright/opentelemetry', API, 'a release before 1.3');
}
