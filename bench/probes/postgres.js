import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { every, Scheduler } from 'tickwright';
import { postgres } from 'tickwright/postgres';
import { quantile } from '../harness.js';
import { QUEUES } from './postgres-queues.js';
import { input, report } from './support.js';

const { url, library, count } = input;
const range = (length, from = 0) => Array.from({ length }, (_, index) => from + index);
const newScheduler = (options) => new Scheduler({ backend: postgres({ connection: url }), ...options });
const farOff = { handler: 'task', policy: { at: '2999-01-01T00:00:00Z' } };
// It is the same in every process.
const monotonic = () => Number(process.hrtime.bigint()) / 1e6;

async function timed(work) {
  const from = monotonic();
  await work();
  return monotonic() - from;
}

async function medianTime(times, work) {
  const samples = [];
  for (let index = 0; index < times; index++) samples.push(await timed(() => work(index)));
  return quantile(samples, 0.5);
}

async function sql(text) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

async function inAnotherProcess(work) {
  const child = fork(new URL(import.meta.url), [JSON.stringify({ ...input, work })]);
  process.on('exit', () => child.kill('SIGKILL'));
  await once(child, 'message');
  return child;
}

/** From the start of a worker until it has stopped, with every result on record. */
async function rateOfRuns() {
  const queue = await QUEUES[library](url, input);
  let left = count;
  const took = await timed(async () => {
    await new Promise((resolve) => queue.work(() => void (--left === 0 && resolve())));
    await queue.stop();
  });
  return (count * 1000) / took;
}

const WORK = {
  /** From the first whole minute after the worker has settled, until the last run of that minute starts. */
  async everyMinute() {
    const queue = await QUEUES[library](url, input);
    let minute = Infinity;
    let left = count;
    let allStarted;
    const lastStart = new Promise((resolve) => (allStarted = resolve));
    await queue.everyMinute(range(count), (slot) => {
      if (slot === minute && --left === 0) allStarted(Date.now());
    });
    await sql('VACUUM ANALYZE');
    minute = Math.ceil((Date.now() + 5000) / 60_000) * 60_000;
    return { untilLast: (await lastStart) - minute };
  },

  async inBulk() {
    const queue = await QUEUES[library](url, input);
    const took = await timed(() => queue.addMany(range(count)));
    // As autovacuum would in time. Without it a peer's plans can be far worse.
    await sql('VACUUM ANALYZE');
    return { stored: (count * 1000) / took };
  },

  /** The first backlog meets a new process. The second meets one whose code has been compiled. */
  async runAll() {
    const run = await rateOfRuns();
    await (await QUEUES[library](url, input)).addMany(range(count, count));
    await sql('VACUUM ANALYZE');
    globalThis.gc();
    return { run, runAgain: await rateOfRuns() };
  },

  async oneAtATime() {
    const queue = await QUEUES[library](url, input);
    const addAll = async (indexes) => {
      for (const index of indexes) await queue.add(index);
    };
    await addAll(range(500, count));
    return { stored: (count * 1000) / (await timed(() => addAll(range(count)))) };
  },

  async latency() {
    const queue = await QUEUES[library](url, input);
    await queue.prepareToAsk?.();
    const worker = await inAnotherProcess('tellOfRuns');
    const delays = [];
    for (let index = 0; index < count; index++) {
      await sleep(5);
      const from = monotonic();
      const [[startedAt]] = await Promise.all([once(worker, 'message'), queue.ask()]);
      delays.push(startedAt - from);
    }
    return { median: quantile(delays.slice(count / 4), 0.5) };
  },

  async tellOfRuns() {
    const queue = await QUEUES[library](url, input);
    await queue.work(() => void process.send(monotonic()));
    await sleep(200);
    process.send('ready');
  },

  async everySecond() {
    // A worker that falls behind warns of each slot, which would slow it further.
    const scheduler = newScheduler({ concurrency: 2000, logger: { warn() {}, error: console.error } });
    const lateness = [];
    let [from, until, missed] = [Infinity, Infinity, 0];
    scheduler.on('missed', ({ count }) => (missed += count));
    const handler = ({ scheduledTime: slot }) =>
      void (slot >= from && slot < until && lateness.push(Date.now() - slot));
    for (const index of range(count)) scheduler.add(`job-${index}`, handler, every('1s'));
    await scheduler.start();
    from = Math.ceil(Date.now() / 1000) * 1000;
    until = from + input.seconds * 1000;
    await sleep(until + 500 - Date.now());
    await scheduler.stop();
    return { missed, notRun: count * input.seconds - lateness.length, p99: quantile(lateness, 0.99) };
  },

  async burst() {
    const scheduler = newScheduler();
    await scheduler.flush();
    const other = await inAnotherProcess('keepRemoving');
    let outcomes;
    const took = await timed(async () => {
      outcomes = await Promise.allSettled(range(count).map((index) => scheduler.create(`job-${index}`, farOff)));
    });
    other.send('stop');
    const [slowestRemove] = await once(other, 'message');
    return { took, rejected: outcomes.filter(({ status }) => status === 'rejected').length, slowestRemove };
  },

  async keepRemoving() {
    const scheduler = newScheduler();
    let [slowest, isStopped] = [0, false];
    process.once('message', () => (isStopped = true));
    for (let round = 0; !isStopped; round++) {
      await scheduler.create('other', farOff);
      slowest = Math.max(slowest, await timed(() => scheduler.remove('other')));
      if (round === 0) process.send('ready');
    }
    process.send(slowest);
  },

  async fill() {
    await newScheduler().createMany(range(count).map((index) => ({ name: `job-${index}`, ...farOff })));
    await sql('VACUUM ANALYZE');
    return {};
  },

  /** The idle cost is the CPU time of this process and of its server processes, as Linux counts it. */
  async atSize() {
    const scheduler = newScheduler().define('task', () => {});
    await scheduler.start();
    const backends = await sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'tickwright'");
    const cpuTime = () => {
      const { user, system } = process.cpuUsage();
      const nanoseconds = backends.map(({ pid }) => parseInt(readFileSync(`/proc/${pid}/schedstat`, 'utf8')));
      return nanoseconds.reduce((sum, time) => sum + time / 1e6, (user + system) / 1000);
    };
    await sleep(1000);
    const before = cpuTime();
    await sleep(input.seconds * 1000);
    return {
      idle: (cpuTime() - before) / input.seconds,
      get: await medianTime(1000, (index) => scheduler.get(`job-${(index * 7919) % count}`)),
      list: await medianTime(100, () => scheduler.list({ prefix: 'job-15', limit: 100 })),
    };
  },
};

const result = await WORK[input.work]();
if (result) report(result);
