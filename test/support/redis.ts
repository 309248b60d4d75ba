import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { onTestFinished } from 'vitest';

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
