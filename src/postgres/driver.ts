import type Driver from 'pg';
import { peerFault } from '../errors/peer.js';

export async function loadDriver(): Promise<typeof Driver> {
  try {
    return (await import('pg')).default;
  } catch (cause) {
    throw peerFault('pg', cause);
  }
}
