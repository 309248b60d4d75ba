import type Driver from 'better-sqlite3';
import { peerFault } from '../errors/peer.js';

export async function loadDriver(): Promise<typeof Driver> {
  try {
    return (await import('better-sqlite3')).default;
  } catch (cause) {
    throw peerFault('better-sqlite3', cause);
  }
}
