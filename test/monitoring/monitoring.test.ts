import { join } from 'node:path';
import { every } from 'tickwright';
import { delivered, notify, ping, prometheus, serveMonitoring } from 'tickwright/monitoring';
import { sqlite } from 'tickwright/sqlite';
import { describe, expect, onTestFinished, test } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { oneOffs } from '../support/loads.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { startReceiver } from '../support/receiver.js';
import { outcomesOf, virtualScheduler, watchedScheduler } from '../support/schedulers.js';

/** A handler that fails or succeeds as the list says, in turn. */
const following = (outcomes) => () => outcomes.shift() === 'fail' && fail(new Error('no disk <!channel>'));

function withWarnings(modules) {
  const warnings = [];
  const logger = { warn: (_, message) => warnings.push(message), error() {} };
  return { warnings, ...virtualScheduler({ modules, logger }) };
}

describe('ping', () => {
  test('tells of the start and the end of each run, in order, and once for all its attempts', async () => {
    const { url, paths, requests } = await startReceiver();
    const secret = `${url.replace('//', '//me:p%40ss@')}/abc/?create=1`;
    const { scheduler, clock } = virtualScheduler({ modules: [ping({ job: secret })] });
    const retry = { attempts: 2, delay: '1s' };
    await scheduler.add('job', following(['ok', 'fail', 'fail']), every('1h'), { retry, maxCount: 2 }).start();
    await scheduler.add('other', () => {}, every('1h')).flush();
    await clock.advance('3h');
    await delivered();
    expect(paths()).toEqual(['/abc/start?create=1', '/abc/?create=1', '/abc/start?create=1', '/abc/fail?create=1']);
    expect(requests[0].authorization).toBe(`Basic ${btoa('me:p@ss')}`);
  });

  test('covers a whole group', async () => {
    const { url, paths } = await startReceiver();
    const { scheduler, clock } = virtualScheduler({ modules: [ping({ night: `${url}/n` })] });
    scheduler.group('night', every('1d'), { maxCount: 1 }).add('a', fail);
    await scheduler.start();
    await clock.advance('1d');
    await delivered();
    expect(paths()).toEqual(['/n/start', '/n/fail']);
  });

  test('is tried again after a server error', async () => {
    const { url, paths } = await startReceiver((count) => (count === 1 ? 503 : 200));
    const { scheduler, warnings } = withWarnings([ping({ job: `${url}/a` })]);
    await scheduler.add('job', () => {}, null, { runOnStart: true }).start();
    await eventually(() => expect(paths()).toEqual(['/a/start', '/a/start', '/a']));
    expect(warnings).toEqual([]);
  });
});

test('a server that refuses is warned of once, with no more of its URL than the host', async () => {
  const { url } = await startReceiver(() => 404);
  const { scheduler, warnings } = withWarnings([ping({ job: `${url}/secret` }), notify({ url: `${url}/secret` })]);
  await scheduler.add('job', fail, null, { runOnStart: true }).start();
  await eventually(() => expect(warnings).toHaveLength(2));
  await delivered();
  expect(warnings.sort()).toEqual([
    `job "job": the ping to ${url}/*** failed: it answered with status 404`,
    `the notification to ${url}/*** failed: it answered with status 404`,
  ]);
});

test('a URL that cannot be used is refused, and not shown', () => {
  for (const make of [
    () => ping({ job: 'hc.test/secret' }),
    () => notify({ url: 'ftp://secret' }),
    () => notify('secret'),
  ])
    expect(make).toThrow(withCode('ERR_INVALID_ARGUMENT', /^(?!.*secret)/));
  expect(() => notify({ url: 'https://chat.test', on: ['failure'] })).toThrow(/"failed"/);
});

describe('notify', () => {
  const eventsIn = (requests) => requests.flatMap(({ notices }) => notices.map(({ event }) => event));

  test('makes one message of a stretch of failures, and one of its end', async () => {
    const { url, requests } = await startReceiver();
    const { scheduler, clock } = virtualScheduler({ modules: [notify({ url })] });
    await scheduler.add('backup', following(['ok', 'fail', 'fail', 'fail']), every('1h')).start();
    await clock.advance('2h');
    await delivered();
    await clock.advance('5h');
    await delivered();
    expect(requests.map(({ text }) => text)).toEqual([
      'backup failed: no disk < !channel>',
      'backup has succeeded again.',
    ]);
  });

  test('knows of a stretch that began before a restart', async () => {
    const { url, requests } = await startReceiver();
    const file = join(scratchFolder(), 'jobs.db');
    for (const outcome of ['fail', 'fail', 'ok']) {
      const { scheduler } = watchedScheduler({ backend: sqlite(file), modules: [notify({ url })] });
      await scheduler.add('job', following([outcome]), null).start();
      await scheduler.runNow('job', { wait: true });
      await scheduler.stop();
      await delivered();
    }
    expect(eventsIn(requests)).toEqual(['failed', 'recovered']);
  });

  test.each(['its own', 'another'])('tells of a run whose retries a pause in %s scheduler has ended', async (whose) => {
    const { url, requests } = await startReceiver();
    const file = join(scratchFolder(), 'jobs.db');
    const { scheduler } = watchedScheduler({ backend: sqlite(file), modules: [notify(url)] });
    await scheduler.add('job', fail, null, { runOnStart: true, retry: { attempts: 2, delay: '1h' } }).start();
    await eventually(async () => expect((await scheduler.get('job')).retry).not.toBeNull());
    const pauser = whose === 'its own' ? scheduler : watchedScheduler({ backend: sqlite(file) }).scheduler;
    await pauser.pause('job');
    await eventually(() => expect(eventsIn(requests)).toEqual(['failed']));
  });

  test('tells of missed slots and of a stale job, and only of what `on` names', async () => {
    const { url, requests } = await startReceiver();
    const { scheduler, clock } = virtualScheduler({ modules: [notify({ url, on: ['missed', 'stale'] })] });
    await scheduler.add('job', fail, every('1h'), { expectSuccessWithin: '2h' }).flush();
    await clock.advance('5h');
    await scheduler.start();
    await eventually(() => expect(eventsIn(requests).sort()).toEqual(['missed', 'stale']));
    expect(requests.map(({ text }) => text).join()).toMatch(/job missed 4 slots from .*no process was running/);
  });

  test('puts many failures at once into few messages', async () => {
    const { url, requests } = await startReceiver();
    const { scheduler, clock } = virtualScheduler({ modules: [notify({ url })] });
    await scheduler.define('mail', fail).createMany(oneOffs('mail', 300, { policy: every('1h') }));
    await scheduler.start();
    await clock.advance('1h');
    await delivered();
    expect(requests.length).toBeLessThanOrEqual(2);
    expect(requests.reduce((sum, { count }) => sum + count, 0)).toBe(300);
    expect(requests.map(({ text }) => text).join()).toMatch(/There are \d+ more/);
  });
});

describe('serveMonitoring', () => {
  async function serve(scheduler, metrics) {
    const { url, close } = await serveMonitoring(scheduler, { metrics });
    onTestFinished(close);
    return (path) => fetch(url + path);
  }

  test('gives the metrics, with each last success from the start', async () => {
    const file = join(scratchFolder(), 'jobs.db');
    const before = virtualScheduler({ backend: sqlite(file) });
    await before.scheduler.add('a "b"\\', () => {}, every('1h')).start();
    await before.clock.advance('1h');
    const succeededAt = before.clock.now() / 1000;
    await before.scheduler.stop();

    const metrics = prometheus();
    const { scheduler, clock } = virtualScheduler({ backend: sqlite(file), modules: [metrics], clock: before.clock });
    await scheduler.add('a "b"\\', fail, every('1h')).add('new', fail, null).start();
    const get = await serve(scheduler, metrics);
    const atStart = await (await get('/metrics')).text();
    expect(atStart).toContain(`last_success_timestamp_seconds{tickwright_job_name="a \\"b\\"\\\\"} ${succeededAt}\n`);
    expect(atStart).toContain('tickwright_job_last_success_timestamp_seconds{tickwright_job_name="new"} 0\n');

    await clock.advance('2h');
    const later = await (await get('/metrics')).text();
    expect(later).toMatch(/^tickwright_runs_total\{.*tickwright_run_outcome="failed"\} 2$/m);
    expect(later).toMatch(/^tickwright_run_duration_seconds_bucket\{le="0.005".* 2$/m);
  });

  test('/healthz is well only while the scheduler is started, whatever its jobs do', async () => {
    const { scheduler } = watchedScheduler();
    const get = await serve(scheduler.add('job', fail, null, { runOnStart: true, expectSuccessWithin: '1ms' }));
    expect((await get('/healthz')).status, 'before start').toBe(503);
    await scheduler.start();
    expect(await (await get('/healthz')).json()).toEqual({ started: true, storeReachable: true });
    expect((await get('/metrics')).status, 'with no metrics').toBe(404);
    await scheduler.stop();
    expect((await get('/healthz')).status, 'after stop').toBe(503);
  });
});

// It is last, since its requests stay open for a while.
test('a server that never answers delays and fails no job', async () => {
  const { url, requests } = await startReceiver(() => null);
  const { scheduler, clock } = withWarnings([ping({ job: url }), notify({ url })]);
  await scheduler.add('job', following(['fail']), every('1m')).start();
  await clock.advance('50m');
  await eventually(() => expect(requests).toHaveLength(2));
  expect(await outcomesOf(scheduler, 'job')).toEqual(['failed', ...Array(49).fill('succeeded')]);
});
