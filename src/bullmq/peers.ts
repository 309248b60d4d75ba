import type * as Bull from 'bullmq';
import type { Redis } from 'ioredis';
import { peerFault } from '../errors/peer.js';

export interface Peers {
  readonly bull: typeof Bull;
  readonly Redis: typeof Redis;
}

export async function loadPeers(): Promise<Peers> {
  let peer = 'bullmq';
  try {
    const bull = await import('bullmq');
    peer = 'ioredis';
    // Early releases of ioredis 5 have no named export for the class.
    const { default: ioredis } = await import('ioredis');
    return { bull, Redis: ioredis as unknown as typeof Redis };
  } catch (cause) {
    throw peerFault(peer, cause);
  }
}
