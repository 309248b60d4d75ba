import type * as Bull from 'bullmq';
import type { Redis } from 'ioredis';
import { checkPeer, peerFault, type PeerRange, versionFromNode } from '../errors/peer.js';

export interface Peers {
  readonly bull: typeof Bull;
  readonly Redis: typeof Redis;
}

const BULLMQ: PeerRange = { name: 'bullmq', oldest: { major: 6, minor: 9 }, newestMajor: 6 };
const IOREDIS: PeerRange = { name: 'ioredis', oldest: { major: 5, minor: 0 } };

async function bullmqVersion(): Promise<string | null> {
  try {
    return (await import('bullmq/package.json')).default.version;
  } catch {
    return versionFromNode('bullmq');
  }
}

async function ioredisVersion(): Promise<string | null> {
  try {
    return (await import('ioredis/package.json')).default.version;
  } catch {
    return versionFromNode('ioredis');
  }
}

export async function loadPeers(): Promise<Peers> {
  checkPeer('tickwright/bullmq', BULLMQ, await bullmqVersion());
  checkPeer('tickwright/bullmq', IOREDIS, await ioredisVersion());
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
