// One worker of the benchmark of mixed work. It does what its parent asks, and notes when each run starts.
import { setTimeout as sleep } from 'node:timers/promises';
import { at, every, Scheduler } from 'tickwright';
import { backendFor } from '../../test/support/backends.mjs';
import { input } from './support.js';

const scheduler = new Scheduler({ backend: input.store && (await backendFor(input.store)) });
const starts = [];
const noteStart = ({ handler, tenant, scheduledTime }) =>
  starts.push({ handler, tenant, slot: +scheduledTime, time: Date.now() });

scheduler.on('error', (error) => console.error(error));

const calls = {
  /** @param takes - Null for a handler that hangs. */
  define(takes, options) {
    const work = () => (takes === null ? new Promise(() => {}) : sleep(takes));
    scheduler.define('work', (run) => (noteStart(run), work()), options);
  },
  addEverySecond(count) {
    for (let index = 0; index < count; index++) scheduler.add(`steady:${index}`, noteStart, every('1s'));
  },
  /** Stores one-offs that are due now, and gives the name of the one that is last in line. */
  async create({ count, prefix = 'job', tenants = 0, limits = 0 }) {
    const time = Date.now();
    const nameOf = (index) => `${prefix}:${String(index).padStart(7, '0')}`;
    const jobOf = (index) => ({
      name: nameOf(index),
      handler: 'work',
      policy: at(time - Math.floor((count - index) / 1000)),
      grace: '1h',
      ...(tenants > 0 && { tenant: `${prefix} ${index % tenants}` }),
      ...(limits > 0 && { limit: { key: `key ${index % limits}`, concurrency: 20 } }),
    });
    for (let from = 0; from < count; from += 50_000)
      await scheduler.createMany(
        Array.from({ length: Math.min(count - from, 50_000) }, (_, place) => jobOf(from + place)),
      );
    return nameOf(count - 1);
  },
  start: () => scheduler.start(),
  stateOf: async (name) => (await scheduler.get(name)).state,
  countStarts: () => starts.length,
  starts: () => starts,
  cpu() {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1000;
  },
  heap() {
    globalThis.gc();
    return process.memoryUsage().heapUsed;
  },
};

process.on('message', async ([call, ...args]) => process.send({ answer: await calls[call](...args) }));
process.on('disconnect', () => process.exit());
process.send({});
