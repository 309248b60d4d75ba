import { checkPeer, type PeerRange, versionFromNode } from '../errors/peer.js';

// The order of lifecycle hooks changed between 11 and 12, so a newer release is refused until it is tested.
// Nest itself holds @nestjs/common to the same major version.
const NEST: PeerRange = { name: '@nestjs/core', oldest: { major: 11, minor: 0 }, newestMajor: 12 };

async function installedVersion(): Promise<string | null> {
  try {
    return (await import('@nestjs/core/package.json')).default.version;
  } catch {
    return versionFromNode('@nestjs/core');
  }
}

export async function checkNestVersion(): Promise<void> {
  checkPeer('tickwright/nestjs', NEST, await installedVersion());
}
