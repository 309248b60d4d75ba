import type Driver from 'pg';
import { checkPeer, peerFault, type PeerRange, versionFromNode } from '../errors/peer.js';

const PG: PeerRange = { name: 'pg', oldest: { major: 8, minor: 9 } };

async function installedVersion(): Promise<string | null> {
  try {
    return (await import('pg/package.json')).default.version;
  } catch {
    return versionFromNode('pg');
  }
}

export async function loadDriver(): Promise<typeof Driver> {
  checkPeer('tickwright/postgres', PG, await installedVersion());
  try {
    return (await import('pg')).default;
  } catch (cause) {
    throw peerFault('pg', cause);
  }
}
