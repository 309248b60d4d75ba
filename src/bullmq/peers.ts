import type * as Bull from 'bullmq';
import { peerFault } from '../errors/peer.js';
import type { Address } from './address.js';

/** BullMQ loads the server's client itself. It is loaded here first, so that a missing one is named. */
export async function loadPeers(server: Address['server']): Promise<typeof Bull> {
  let peer = 'bullmq';
  try {
    const bull = await import('bullmq');
    peer = server === 'Redis' ? 'ioredis' : 'pg';
    // esbuild looks for an `await` directly before each `import()`.
    if (server === 'Redis') await import('ioredis');
    else await import('pg');
    return bull;
  } catch (cause) {
    throw peerFault(peer, cause);
  }
}
