import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { createPostgresBackend, Queue, Worker } from 'bullmq';
import { every, Scheduler } from 'tickwright';
import { bullmq } from 'tickwright/bullmq';
import { input, report } from './support.js';

const { url, count, seconds, concurrency } = input;
const name = randomUUID();
const names = Array.from({ length: count }, (_, index) => `job-${index}`);
const runsById = new Map();
let runs = 0;

async function startOurs() {
  const scheduler = new Scheduler({ backend: bullmq({ connection: url, name }), concurrency });
  const handler = ({ id }) => (runs++, input.audit && runsById.set(id, (runsById.get(id) ?? 0) + 1));
  for (const name of names) scheduler.add(name, handler, every('1s'));
  await scheduler.start();
  return scheduler;
}

async function startBare() {
  const [connection, factory] = url.startsWith('redis')
    ? [{ url }]
    : [{ connectionString: url, migrate: true }, createPostgresBackend];
  const queue = new Queue(name, { connection }, factory);
  await Promise.all(
    names.map((name) => queue.upsertJobScheduler(name, { every: 1000 }, { opts: { removeOnComplete: true } })),
  );
  const worker = new Worker(name, async () => void runs++, { connection, concurrency }, factory);
  return { stop: () => worker.close() };
}

function fateOf(name, slot, missedStretches, nextTriggerTime) {
  const times = runsById.get(`${name}@${new Date(slot).toISOString()}`) ?? 0;
  if (times > 0) return times > 1 ? 'doubled' : 'ran';
  if (missedStretches.some(({ scheduledTime, until }) => scheduledTime <= slot && slot <= until)) return 'missed';
  return slot >= (nextTriggerTime ?? Infinity) ? 'owed' : 'lost';
}

const running = await (input.bare ? startBare() : startOurs());
await sleep(5000);
const [before, from] = [runs, Date.now()];
await sleep(seconds * 1000);
const until = Date.now();
const result = { perSecond: ((runs - before) * 1000) / (until - from) };

if (input.audit) {
  await sleep(5000);
  await running.stop();
  Object.assign(result, { ran: 0, missed: 0, owed: 0, lost: 0, doubled: 0 });
  for (const name of names) {
    const stretches = (await running.history(name)).filter(({ outcome }) => outcome === 'missed');
    const { nextTriggerTime } = await running.get(name);
    for (let slot = Math.ceil(from / 1000) * 1000; slot < until; slot += 1000) {
      result[fateOf(name, slot, stretches, nextTriggerTime)]++;
    }
  }
}
await running.stop();
report(result);
