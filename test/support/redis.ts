import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { onTestFinished } from 'vitest';
import { scratchFolder } from './processes.js';
import { findProgram, freePort } from './servers.mjs';

export function clientOf({ url }) {
  const client = new Redis(url).on('error', () => {});
  onTestFinished(() => client.disconnect());
  return client;
}

/** One of a store's queues, as BullMQ shows it. */
export function queueOf({ connection, name }, suffix) {
  const queue = new Queue(`${name}.${suffix}`, { connection: { url: connection } });
  onTestFinished(() => queue.close());
  // A connection that is still closing hears the server shut down.
  return queue.on('error', () => {});
}

/** A node that has every slot of a Redis Cluster, as a managed service's endpoint with one shard does. */
export async function startClusterNode() {
  const folder = scratchFolder();
  const [port, busPort] = [await freePort(), await freePort()];
  const settings = ['--bind', '127.0.0.1', '--port', port, '--cluster-enabled', 'yes', '--cluster-port', busPort];
  const child = spawn(findProgram('redis-server', 'redis-server'), settings.map(String), {
    cwd: folder,
    stdio: 'ignore',
  });
  const exited = once(child, 'exit');
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  const node = { url: `redis://127.0.0.1:${port}` };
  await clientOf(node).cluster('ADDSLOTSRANGE', 0, 16383);
  return node;
}
