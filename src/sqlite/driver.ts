import type Driver from 'better-sqlite3';
import { checkPeer, peerFault, type PeerRange, versionFromNode } from '../errors/peer.js';

// 12.8 is the first with SQLite 3.51.3, which mends a rare corruption of WAL files under several writers.
const BETTER_SQLITE3: PeerRange = { name: 'better-sqlite3', oldest: { major: 12, minor: 8 }, newestMajor: 13 };

async function installedVersion(): Promise<string | null> {
  try {
    return (await import('better-sqlite3/package.json')).default.version;
  } catch {
    return versionFromNode('better-sqlite3');
  }
}

function checkVersion(version: string | null): void {
  const nodeMajor = Number.parseInt(process.versions.node, 10);
  if (nodeMajor >= 22) {
    checkPeer('tickwright/sqlite', BETTER_SQLITE3, version);
  } else {
    // Version 13 needs Node.js 22, and crashes an older one with no message.
    checkPeer(`tickwright/sqlite on Node.js ${nodeMajor}`, { ...BETTER_SQLITE3, newestMajor: 12 }, version);
  }
}

export async function loadDriver(): Promise<typeof Driver> {
  checkVersion(await installedVersion());
  try {
    return (await import('better-sqlite3')).default;
  } catch (cause) {
    throw peerFault('better-sqlite3', cause);
  }
}
