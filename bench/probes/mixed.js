// Mixed work on one store, with two workers in processes of their own. In memory there can be only one.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { mostInAnyStretch } from '../../test/support/loads.js';
import { quantile } from '../harness.js';
import { withStore } from './stores.js';
import { input, report } from './support.js';

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

async function until(check) {
  while (!(await check())) await sleep(50);
}

async function startWorker(store) {
  const child = fork(new URL('mixed-worker.js', import.meta.url), [JSON.stringify({ store })]);
  await once(child, 'message');
  async function call(...message) {
    child.send(message);
    return (await once(child, 'message'))[0].answer;
  }
  return { call, end: () => (child.kill('SIGKILL'), once(child, 'exit')) };
}

/** The URL of a relay to the server, which makes each round trip take this much longer. */
async function withLatency(url, latency) {
  const { port } = new URL(url);
  const relay = createServer({ noDelay: true }, (near) => {
    const far = connect({ port, host: '127.0.0.1', noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ])
      from.on('data', (data) => setTimeout(() => to.write(data), latency / 2)).on('error', () => to.destroy());
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');
  return url.replace(`:${port}`, `:${relay.address().port}`);
}

/** Each is given the means to call the first worker, and all of them. */
const WORKS = {
  async backlog({ first, all, starts }, { takes }) {
    await all('define', takes);
    await first('create', { count: 100_000 });
    await all('addEverySecond', 20);
    await all('start');
    const opens = Date.now();
    await sleep(10_000);
    const steady = (await starts()).filter(({ handler, slot }) => handler === null && slot > opens);
    if (steady.length < 20 * 9) throw new Error(`There were only ${steady.length} runs of the every-second jobs`);
    const lateness = steady.map(({ time, slot }) => time - slot);
    return { p99: quantile(lateness, 0.99) };
  },

  async rate({ first, all, starts }, { max }) {
    await all('define', 50, { limit: { rate: { max, per: '1s' } } });
    await first('create', { count: max * 15 });
    await all('start');
    await sleep(12_000);
    const times = (await starts()).map(({ time }) => time);
    const opens = times[0] + 1000;
    const inTenSeconds = times.filter((time) => time >= opens && time < opens + 10_000);
    return { most: mostInAnyStretch(times, 1000), used: inTenSeconds.length / (10 * max) };
  },

  async smallTenant({ first, all, starts }) {
    await all('define', 100, { limit: { concurrency: 5 } });
    const last = await first('create', { count: 100_000, prefix: 'big', tenants: 1 });
    await all('start');
    await until(async () => (await first('stateOf', last)) === 'running');
    const lastOfSmall = await first('create', { count: 10, prefix: 'small', tenants: 1 });
    const storedAt = Date.now();
    await until(async () => (await first('stateOf', lastOfSmall)) === 'finished');
    await sleep(500);
    const since = (await starts()).filter(({ time }) => time >= storedAt);
    return { place: since.findLastIndex(({ tenant }) => tenant === 'small 0') + 1 };
  },

  async cost({ first, all }, { tenants, limits }) {
    const count = 20_000;
    await all('define', 5, { limit: { concurrency: 200 } });
    await first('create', { count, tenants, limits });
    const began = performance.now();
    await all('start');
    await until(async () => sum(await all('countStarts')) >= count);
    return { microseconds: ((performance.now() - began) * 1000) / count };
  },

  async smallLimit({ first, all, starts }) {
    await all('define', 10, { limit: { concurrency: 5 } });
    await first('create', { count: 2000 });
    await all('start');
    await sleep(2000);
    const opens = Date.now();
    await sleep(8000);
    return { perSecond: (await starts()).filter(({ time }) => time >= opens && time < opens + 8000).length / 8 };
  },

  async idle({ first, all, create }, { count }) {
    await all('define', 50, { limit: { rate: { max: 1, per: '2s' } } });
    const last = await create({ count });
    await all('start');
    await until(async () => (await first('stateOf', last)) === 'running');
    await sleep(2000);
    const heap = sum(await all('heap'));
    await sleep(3000);
    const cpu = async () => sum(await all('cpu'));
    const before = await cpu();
    await sleep(10_000);
    return { cpu: ((await cpu()) - before) / 10, megabytes: heap / 1e6 };
  },
};

async function measure({ settings }) {
  const url = (settings?.postgres ?? settings?.bullmq)?.url;
  const connection = url && input.latency ? await withLatency(url, input.latency) : url;
  const store = connection ? { connection } : settings;
  const workers = await Promise.all(Array.from({ length: store ? 2 : 1 }, () => startWorker(store)));
  const all = (...message) => Promise.all(workers.map(({ call }) => call(...message)));
  const starts = async () => (await all('starts')).flat().sort((a, b) => a.time - b.time);
  /** Stores jobs from a process of its own, so that the workers' heaps show only what it costs to have them waiting. */
  async function create(jobs) {
    if (!store) return workers[0].call('create', jobs);
    const { call, end } = await startWorker(store);
    return call('create', jobs).finally(end);
  }
  try {
    return await WORKS[input.work]({ first: workers[0].call, all, starts, create }, input);
  } finally {
    await Promise.all(workers.map(({ end }) => end()));
  }
}

report(await withStore(input.store, measure));
