import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { at, cron, every, Scheduler } from 'tickwright';
import { bullmq } from 'tickwright/bullmq';
import { quantile } from '../harness.js';
import { input, report } from './support.js';

const { url, work, count, concurrency } = input;
const DAY = 86_400_000;
const names = Array.from({ length: count }, (_, index) => `job-${String(index).padStart(7, '0')}`);
const newScheduler = (handler = () => {}) =>
  new Scheduler({ backend: bullmq({ connection: url }), concurrency }).define('work', handler);
const oneOff = (time) => ({ handler: 'work', policy: at(time), data: { id: 1 } });
const oneOffs = (timeOf) => names.map((name, index) => ({ name, ...oneOff(timeOf(index)) }));

async function timed(act) {
  const start = performance.now();
  await act();
  return performance.now() - start;
}

const perSecond = async (times, act) => (times * 1000) / (await timed(act));

async function medianTime(times, act) {
  const samples = [];
  for (let index = 0; index < times; index++) samples.push(await timed(() => act(index)));
  return quantile(samples, 0.5);
}

/** Gives a function to call, and a promise that resolves when it has been called `count` times. */
function countDown() {
  let [left, done] = [count];
  return [() => void (--left === 0 && done()), new Promise((resolve) => (done = resolve))];
}

/** What this process and the server do in each second. Commands include those that scripts run. */
async function idleCost(seconds) {
  const redis = new Redis(url);
  async function sample() {
    const info = await redis.info();
    const field = (name) => Number(new RegExp(`^${name}:(.*)`, 'm').exec(info)[1]);
    const { user, system } = process.cpuUsage();
    return [
      field('total_commands_processed'),
      (user + system) / 1000 + (field('used_cpu_sys') + field('used_cpu_user')) * 1000,
    ];
  }
  await sleep(1500);
  const before = await sample();
  await sleep(seconds * 1000);
  const [commands, cpu] = (await sample()).map((value, index) => (value - before[index]) / seconds);
  return { commands, cpu };
}

/** This probe in another process, which sends a message when it is ready. */
async function another(work) {
  const child = fork(process.argv[1], [JSON.stringify({ url, work, count: 0 })]);
  await once(child, 'message');
  return child;
}

/**
 * Has `setUp` store the schedules and start a worker, and gives the time from their slot until the last run starts.
 * They run once a minute, at a second that leaves `lead` for that.
 */
async function untilLastStart(lead, setUp) {
  const slot = Math.ceil((Date.now() + lead) / 1000) * 1000;
  const [started, allStarted] = countDown();
  await setUp(`${new Date(slot).getUTCSeconds()} * * * * *`, started);
  if (Date.now() > slot) throw new Error('The schedules fell due before all of them were stored.');
  await allStarted;
  return { lastStart: Date.now() - slot };
}

const WORK = {
  ourSchedules: () =>
    untilLastStart(4000, async (pattern, handler) => {
      const scheduler = newScheduler(handler);
      const policy = cron(pattern, { timeZone: 'UTC' });
      await scheduler.createMany(names.map((name) => ({ name, handler: 'work', policy, data: { id: 1 } })));
      await scheduler.start();
    }),

  bareSchedules: () =>
    untilLastStart(15_000, async (pattern, handler) => {
      const { removeOnComplete } = input;
      const queue = new Queue('bare', { connection: { url } });
      const template = { data: { id: 1 }, opts: { removeOnComplete } };
      const store = (name) => queue.upsertJobScheduler(name, { pattern, tz: 'UTC' }, template);
      for (let start = 0; start < count; start += 500) await Promise.all(names.slice(start, start + 500).map(store));
      await new Worker('bare', async () => handler(), { connection: { url }, concurrency }).waitUntilReady();
    }),

  // A run is counted when its result and history are stored, as a bare job is when it has been completed.
  async ours() {
    const [ended, allEnded] = countDown();
    const scheduler = newScheduler();
    scheduler.on('afterRun', ended);
    await scheduler.flush();
    const stored = await perSecond(count, () => scheduler.createMany(oneOffs(() => Date.now())));
    const ran = await perSecond(count, () => Promise.all([scheduler.start(), allEnded]));
    await scheduler.stop();
    const few = names.slice(0, 2000);
    await scheduler.flush();
    const storedSingly = await perSecond(few.length, async () => {
      for (const name of few) await scheduler.create(`single-${name}`, oneOff(Date.now() + DAY));
    });
    return { stored, ran, storedSingly };
  },

  async bare() {
    const { bulk, removeOnComplete } = input;
    const [ended, allEnded] = countDown();
    const queue = new Queue('bare', { connection: { url }, defaultJobOptions: { removeOnComplete } });
    await queue.waitUntilReady();
    const stored = await perSecond(count, async () => {
      for (let start = 0; start < count; start += bulk)
        await queue.addBulk(names.slice(start, start + bulk).map((name) => ({ name, data: { id: 1 } })));
    });
    const worker = new Worker('bare', async () => {}, { connection: { url }, concurrency, autorun: false });
    await worker.on('completed', ended).waitUntilReady();
    const ran = await perSecond(count, () => (void worker.run(), allEnded));
    await worker.close();
    const few = names.slice(0, 2000);
    const storedSingly = await perSecond(few.length, async () => {
      for (const name of few) await queue.add(name, { id: 1 });
    });
    return { stored, ran, storedSingly };
  },

  async burst() {
    const scheduler = newScheduler();
    await scheduler.flush();
    const remover = await another('remover');
    let outcomes;
    remover.send('begin');
    const took = await timed(async () => {
      outcomes = await Promise.allSettled(names.map((name) => scheduler.create(name, oneOff(Date.now() + DAY))));
    });
    remover.send('end');
    const [slowestRemove] = await once(remover, 'message');
    return { took, rejected: outcomes.filter(({ status }) => status === 'rejected').length, slowestRemove };
  },

  async remover() {
    const scheduler = newScheduler();
    await scheduler.flush();
    process.send('ready');
    await once(process, 'message');
    let [isOver, slowest] = [false, 0];
    process.once('message', () => (isOver = true));
    do {
      await scheduler.create('unwanted', oneOff(Date.now() + DAY));
      slowest = Math.max(slowest, await timed(() => scheduler.remove('unwanted')));
    } while (!isOver);
    await new Promise((resolve) => process.send(slowest, resolve));
  },

  async runNow() {
    const scheduler = newScheduler();
    await scheduler.create('job', oneOff(Date.now() + DAY));
    const runner = await another('runner');
    const samples = [];
    for (let index = 0; index < 200; index++) {
      const askedAt = process.hrtime.bigint();
      const [[startedAt]] = await Promise.all([once(runner, 'message'), scheduler.runNow('job')]);
      samples.push(Number(BigInt(startedAt) - askedAt) / 1e6);
      await sleep(5);
    }
    runner.kill();
    return { median: quantile(samples, 0.5) };
  },

  async runner() {
    await newScheduler(() => void process.send(String(process.hrtime.bigint()))).start();
    process.send('ready');
    await once(process, 'disconnect');
  },

  async fill() {
    await newScheduler().createMany(oneOffs((index) => Date.now() + DAY + index * 1000));
    return {};
  },

  async queries() {
    const scheduler = newScheduler();
    const somewhere = (index) => names.at(((index * 7919) % (count - 100)) + 50);
    const start = await timed(() => scheduler.start());
    const get = await medianTime(2000, (index) => scheduler.get(somewhere(index)));
    const list = await medianTime(200, (index) =>
      scheduler.list({ prefix: somewhere(index).slice(0, -2), limit: 100 }),
    );
    names.length = 0;
    globalThis.gc();
    return { start, get, list, ...(await idleCost(4)) };
  },

  // Half were made by `create` and half by `add`, since a worker finds out in different ways that it cannot run them.
  async orphans() {
    const owner = newScheduler();
    const soon = Date.now() + 300;
    for (const name of names.slice(count / 2)) owner.add(name, () => {}, at(soon));
    await owner.createMany(oneOffs(() => soon).slice(0, count / 2));
    await owner.stop();
    await new Scheduler({ backend: bullmq({ connection: url }) }).start();
    return idleCost(4);
  },

  async everySecond() {
    const { seconds } = input;
    const lateness = [];
    let [from, until] = [Infinity, Infinity];
    const isCounted = (slot) => slot >= from && slot < until;
    const scheduler = newScheduler(({ scheduledTime }) => {
      if (isCounted(+scheduledTime)) lateness.push(Date.now() - scheduledTime);
    });
    await scheduler.start();
    await scheduler.createMany(names.map((name) => ({ name, handler: 'work', policy: every('1s') })));
    from = Math.ceil(Date.now() / 1000) * 1000 + 1000;
    until = from + seconds * 1000;
    await sleep(until + 500 - Date.now());
    return { notRun: count * seconds - lateness.length, p99: quantile(lateness, 0.99) };
  },
};

const result = await WORK[work]();
if (result) report(result);
else process.exit();
