// One piece of work on a SQLite file.
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Scheduler } from 'tickwright';
import { sqlite } from 'tickwright/sqlite';
import { input, report } from './support.js';

const HOUR = 3_600_000;
const STORED_AT = Date.UTC(2030, 0, 1, 0, 30);
const { work, count, concurrency } = input;

/** Real time goes on, from this time. */
function setClock(time) {
  const [realNow, offset] = [Date.now, time - Date.now()];
  Date.now = () => realNow() + offset;
}

const KINDS = {
  oneOffs: (index) => ({ name: `job-${index}`, policy: { at: new Date(STORED_AT + HOUR + index).toISOString() } }),
  // Names in no order, so that neighbours in time are not neighbours in the indexes.
  recurring: (index) => ({
    name: `report:${createHash('md5').update(`${index}`).digest('hex')}`,
    policy: { cron: `${index % 60} 2 * * *`, timeZone: ['UTC', 'Europe/Paris'][index % 2] },
    retry: { attempts: 3, delay: '1m' },
    timeout: '5m',
    data: { user: index, to: `user-${index}@example.com`, tags: ['daily', 'summary'], note: 'x'.repeat(100) },
  }),
  farOff: (index) => ({
    name: `job-${index}`,
    policy: { at: new Date(STORED_AT + 9000 * HOUR + index).toISOString() },
  }),
};

async function timed(act) {
  const began = performance.now();
  await act();
  return performance.now() - began;
}

let left = count;
let lastRunBegan;
const lastRun = new Promise((resolve) => (lastRunBegan = resolve));
const scheduler = new Scheduler({ backend: sqlite(input.path), concurrency });
scheduler.define('work', () => {
  if (--left === 0) lastRunBegan();
});

/** A stop waits until every run is on record. */
const runsEnd = () => lastRun.then(() => scheduler.stop());

const WORK = {
  async store() {
    setClock(STORED_AT);
    await scheduler.flush();
    let milliseconds = 0;
    for (let start = 0; start < count; start += 50_000) {
      const length = Math.min(count - start, 50_000);
      const jobs = Array.from({ length }, (_, index) => ({ handler: 'work', ...KINDS[input.kind](start + index) }));
      milliseconds += await timed(() => scheduler.createMany(jobs));
    }
    return { perSecond: (count * 1000) / milliseconds };
  },

  /** From `start` until the last run is on record. */
  async run() {
    setClock(STORED_AT + 3 * HOUR);
    return { perSecond: (count * 1000) / (await timed(() => Promise.all([runsEnd(), scheduler.start()]))) };
  },

  async idle() {
    setClock(STORED_AT);
    const start = await timed(() => scheduler.start());
    const list = await timed(() => scheduler.list());
    globalThis.gc();
    await sleep(300);
    const before = process.cpuUsage();
    const seconds = (await timed(() => sleep(1500))) / 1000;
    const { user, system } = process.cpuUsage(before);
    return { start, list, cpu: (user + system) / 1000 / seconds, megabytes: process.memoryUsage.rss() / 2 ** 20 };
  },

  async requests() {
    setClock(STORED_AT);
    await scheduler.create('job', { handler: 'work', policy: { cron: '0 * * * *', timeZone: 'UTC' } });
    await scheduler.start();
    const ask = {
      backfill: () => scheduler.backfill('job', { from: STORED_AT - count * HOUR, until: STORED_AT }),
      runNow: () => Promise.all(Array.from({ length: count }, () => scheduler.runNow('job'))),
    }[input.kind];
    return { milliseconds: await timed(() => Promise.all([runsEnd(), ask()])) };
  },
};

const result = await WORK[work]();
await scheduler.stop();
report(result);
