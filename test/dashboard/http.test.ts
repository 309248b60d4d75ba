import { once } from 'node:events';
import express from 'express';
import Fastify from 'fastify';
import { Hono } from 'hono';
import { cron, every, jitter, TimerTriggerPolicy } from 'tickwright';
import { createDashboard, serveDashboard } from 'tickwright/dashboard';
import { describe, expect, onTestFinished, test } from 'vitest';
import { fail, withCode } from '../support/errors.js';
import { stateOf, virtualScheduler } from '../support/schedulers.js';
import { UTC } from '../support/time.js';

const JSON_TYPE = { 'content-type': 'application/json' };
const posting = (body, headers) => ({
  method: 'POST',
  body: JSON.stringify(body),
  headers: { ...JSON_TYPE, ...headers },
});

async function served(options) {
  const watched = virtualScheduler();
  await watched.scheduler.define('send', watched.record).add('report', watched.record, cron('0 9 * * *', UTC)).start();
  const dashboard = await serveDashboard(watched.scheduler, options);
  onTestFinished(dashboard.close);
  const url = new URL(dashboard.url);
  const call = (path, init) =>
    fetch(`${url.origin}/_api/${path}`, {
      ...init,
      headers: { authorization: `Bearer ${url.searchParams.get('token')}`, ...init?.headers },
    });
  const post = (path, body, headers) => call(path, posting(body, headers));
  return { ...watched, url, call, post, json: async (path) => (await call(path)).json() };
}

describe('standalone', () => {
  test('it listens on loopback, and every request needs its own token', async () => {
    const [{ url }, other] = [await served(), await served()];
    expect([url.hostname, (await fetch(url)).status]).toEqual(['127.0.0.1', 200]);
    for (const path of ['/', '/?token=', `/${other.url.search}`, '/_api/jobs', '/_api/nothing'])
      expect((await fetch(url.origin + path)).status).toBe(401);
    expect((await fetch(`${url.origin}/_api/pause`, posting({ name: 'report' }))).status).toBe(401);
  });

  test('the page has a strict policy, and the globals are left alone', async () => {
    const { Request, Response } = globalThis;
    const { headers } = await fetch((await served()).url);
    expect(headers.get('content-security-policy')).toMatch(
      /^default-src 'none'; script-src 'sha256-[^ ]+'; .*frame-ancestors 'none'/,
    );
    expect([headers.get('referrer-policy'), globalThis.Request, globalThis.Response]).toEqual([
      'no-referrer',
      Request,
      Response,
    ]);
  });

  test('a port that is taken is named', async () => {
    const { url, scheduler } = await served();
    await expect(serveDashboard(scheduler, { port: Number(url.port) })).rejects.toEqual(
      withCode('ERR_INVALID_ARGUMENT', /EADDRINUSE/),
    );
  });
});

describe('writes', () => {
  test.each([
    [{ origin: 'http://elsewhere.example' }, 403],
    [{ origin: 'null' }, 403],
    [{ 'sec-fetch-site': 'same-site' }, 403],
    [{ 'content-type': 'text/plain' }, 415],
  ])('with %j are refused', async (headers, status) => {
    const { post, scheduler } = await served();
    expect([(await post('pause', { name: 'report' }, headers)).status, await stateOf(scheduler, 'report')]).toEqual([
      status,
      'scheduled',
    ]);
  });

  test('are refused when it is read-only, though previews are not', async () => {
    const { post, scheduler } = await served({ readOnly: true });
    for (const call of 'pause resume runNow cancel rerun backfill update remove reschedule create'.split(' '))
      expect((await post(call, { name: 'report' })).status).toBe(403);
    expect([(await post('preview', { policy: { every: '1h' } })).status, await stateOf(scheduler, 'report')]).toEqual([
      200,
      'scheduled',
    ]);
  });

  test('over 1 MB are refused, with or without a declared length', async () => {
    const { call } = await served();
    const init = posting({ name: 'x'.repeat(1_000_000) });
    expect((await call('pause', init)).status).toBe(413);
    expect((await call('pause', { ...init, body: new Blob([init.body]).stream(), duplex: 'half' })).status).toBe(413);
  });

  test.each([
    ['create', { name: 'a', handler: './job.js', policy: { every: '1h' } }, 400, /not a name that was given to define/],
    ['create', { name: 'a', handler: 'send', run: './job.js', policy: { every: '1h' } }, 400, /no option "run"/],
    ['create', { name: 'report', handler: 'send', policy: { every: '1h' } }, 409, /already/],
    ['reschedule', { name: 'report', policy: { every: 60 } }, 400, /no unit/],
    ['reschedule', { name: 'report', policy: { at: '2000-01-01T00:00Z' } }, 400, /no time/],
    ['reschedule', { name: 'report', policy: { every: '1h' }, was: { every: '2h' } }, 409, /has been changed/],
    ['update', { name: 'report', data: '1', dataWas: 2, options: '' }, 409, /data has been changed/],
    ['pause', { name: 'nobody' }, 404, /no job/],
    ['pause', [], 400, /JSON object/],
  ])('%s with %j is refused', async (path, body, status, message) => {
    const response = await (await served()).post(path, body);
    expect([response.status, (await response.json()).error]).toEqual([status, expect.stringMatching(message)]);
  });
});

test('a preview that would take long is cut short', async () => {
  const { post } = await served();
  // Each of these is found, but only after tens of thousands of steps.
  const slow = { intersection: [{ every: '40001ms' }, { every: '40000ms' }] };
  const errorOf = async (policy) => (await (await post('preview', { policy })).json()).error;
  expect(await errorOf({ union: Array(800).fill(slow) })).toMatch(/takes too long/);
  expect(await errorOf({ union: Array(5000).fill(slow) })).toMatch(/64,000 characters/);
});

test('data that is not plain is not sent', async () => {
  const { scheduler, json } = await served();
  scheduler.add('client', fail, every('1h'), {
    data: {
      pool: new (class Pool {
        password = 'secret';
      })(),
    },
  });
  const { job } = await json('job?name=client');
  expect([job.isDataHidden, job.data]).toEqual([true, undefined]);
});

test('the timeline counts jobs that start together, in the past and to come', async () => {
  const { scheduler, clock, record, json } = await served();
  scheduler
    .add('broken', () => fail(), cron('5 9 * * *', UTC))
    .add('timer', record, new TimerTriggerPolicy('10h'), { maxCount: 2 });
  await clock.advance('12h');
  const { from, step, planned, lanes, busiest } = await json('timeline');
  const hourOf = (column) => new Date(from + column * step).toISOString().slice(8, 16);
  const marked = ({ name, marks }) => [
    name,
    ...[...marks.matchAll(/\S/g)].map((mark) => `${hourOf(mark.index)} ${mark[0]}`),
  ];
  expect(lanes.map(marked)).toEqual([
    ['broken', '01T09:00 x', '02T09:00 p'],
    ['report', '01T09:00 o', '02T09:00 p'],
    ['timer', '01T10:00 o', '01T20:00 p'],
  ]);
  expect(busiest.map(({ column, names }) => [hourOf(column), planned[column], names])).toEqual([
    ['02T09:00', 2, ['broken', 'report']],
  ]);
});

test('the timeline counts runs toward maxCount, and marks every missed slot', async () => {
  const { scheduler, clock, record, json } = await served();
  scheduler.add('slow', (run) => run.missedCount === 0 && clock.sleep('55m'), every('10m'), { maxCount: 2 });
  await clock.advance('2h');
  scheduler.add('burst', record, every('1s'), { maxCount: 60 });
  expect((await json('timeline')).lanes.map(({ marks }) => marks.trim())).toEqual(['ommmmmo', 'p', 'p']);
});

test('a run in flight is not drawn as planned, and neither it nor a finished run is among the busiest', async () => {
  const { scheduler, clock, record, json } = await served();
  for (const name of ['a', 'b']) scheduler.add(name, record, null, { runOnStart: true });
  for (const name of ['c', 'd']) scheduler.add(name, () => clock.sleep('1h'), null, { runOnStart: true });
  await clock.advance('1m');
  const { lanes, busiest } = await json('timeline');
  expect([lanes.map(({ marks }) => marks.trim()).join(''), busiest]).toEqual(['oorrp', []]);
});

test('a slot with jitter is run again from the time that history shows', async () => {
  const { scheduler, clock, post } = await served();
  scheduler.add('job', () => fail(), jitter(every('1h'), '30m'), { maxCount: 1 });
  await clock.advance('2h');
  const [{ scheduledTime }] = await scheduler.history('job');
  const response = await post('rerun', { name: 'job', from: scheduledTime, until: scheduledTime });
  expect(await response.json()).toEqual({ message: '1 slot of job will run.' });
});

test('a run that is not on the present schedule is made again as an extra run', async () => {
  const { scheduler, clock, post } = await served();
  scheduler.add('job', () => fail(), every('1h'));
  await clock.advance('1h');
  await scheduler.reschedule('job', every('1d'));
  const [{ scheduledTime }] = await scheduler.history('job');
  const { message } = await (await post('rerun', { name: 'job', from: scheduledTime, until: scheduledTime })).json();
  expect([message, (await scheduler.history('job'))[0].trigger]).toEqual([
    expect.stringMatching(/extra run/),
    'runNow',
  ]);
});

test('a group with no active member is not said to run', async () => {
  const { scheduler, record, post } = await served();
  scheduler.group('group', every('1h')).add('member', record, { enabled: false });
  expect((await (await post('runNow', { name: 'group' })).json()).message).toMatch(/None of its members is active/);
});

test("a calendar's own zone wins over the editor's", async () => {
  const text =
    'BEGIN:VCALENDAR\nX-WR-TIMEZONE:Asia/Tokyo\nBEGIN:VEVENT\nDTSTART:20270104\nRRULE:FREQ=DAILY\nEND:VEVENT\nEND:VCALENDAR';
  const response = await (await served()).post('preview', { policy: { text, timeZone: 'Europe/Berlin' } });
  expect((await response.json()).times[0]).toBe('2027-01-03T15:00:00.000Z');
});

describe('mounted', () => {
  const hosts = {
    async Express(dashboard) {
      const app = express()
        .use(express.json())
        .use((request, _, next) => ((request.user = request.headers['x-user']), next()));
      const server = app.use('/admin/jobs', dashboard.middleware).listen(0, '127.0.0.1');
      await once(server, 'listening');
      onTestFinished(() => server.close().closeAllConnections());
      return (path, init) => fetch(`http://127.0.0.1:${server.address().port}${path}`, init);
    },
    async Fastify(dashboard) {
      const app = Fastify().addHook('onRequest', async (request) => void (request.user = request.headers['x-user']));
      const origin = await app
        .register(dashboard.fastify, { prefix: '/admin/jobs' })
        .listen({ host: '127.0.0.1', port: 0 });
      onTestFinished(() => app.close());
      return (path, init) => fetch(origin + path, init);
    },
    async Hono(dashboard) {
      const app = new Hono()
        .post('*', ({ req }, next) => req.json().then(next))
        .all('/admin/jobs/*', ({ req }) => dashboard.fetch(Object.assign(req, { user: req.header('x-user') })));
      return (path, init) => app.request(path, init);
    },
  };

  test.each(Object.keys(hosts))('in %s, it serves those whom authorize lets in', async (host) => {
    const { scheduler } = virtualScheduler();
    scheduler.add('a/../b?', fail, every('1h'));
    const request = await hosts[host](
      createDashboard(scheduler, {
        // It gets a real Request, which it may copy and read.
        authorize: async (request, { user }) => (
          await new Request(request.clone()).text(),
          await request.text(),
          user === 'admin' || user
        ),
      }),
    );
    const headers = { 'x-user': 'admin' };
    for (const path of ['/admin/jobs', '/admin/jobs/'])
      expect(await (await request(path, { headers })).text()).toMatch(/^<!doctype html>/);
    expect((await request('/admin/jobs/_api/pause', posting({ name: 'a/../b?' }, { 'x-user': 'guest' }))).status).toBe(
      403,
    );
    expect((await request('/admin/jobs/_api/pause', posting({ name: 'a/../b?' }, headers))).status).toBe(200);
    expect(await (await request('/admin/jobs/_api/jobs?state=paused', { headers })).json()).toMatchObject({
      jobs: [{ name: 'a/../b?' }],
    });
  });

  test('it cannot be built without authorize, whose failure lets nobody in and tells them nothing', async () => {
    const logged = [];
    const { scheduler } = virtualScheduler({ logger: { warn() {}, error: ({ err }) => logged.push(err.message) } });
    for (const options of [undefined, {}, { authorize: true }])
      expect(() => createDashboard(scheduler, options)).toThrow(/needs an authorize function/);
    const response = await createDashboard(scheduler, { authorize: () => fail() }).fetch(
      new Request('http://localhost/'),
    );
    expect([response.status, await response.text()]).toEqual([500, expect.not.stringContaining('boom')]);
    expect(logged).toEqual(['boom']);
  });

  test("authorize's own response is sent", async () => {
    const authorize = () => Response.redirect('http://localhost/login');
    const { headers } = await createDashboard(virtualScheduler().scheduler, { authorize }).fetch(
      new Request('http://localhost/'),
    );
    expect([...headers]).toEqual([['location', 'http://localhost/login']]);
  });
});

test('Remove is refused if other jobs match than were shown, even as many', async () => {
  const { scheduler, record, json, post } = await served();
  await scheduler.add('other', record, every('1h')).pause('report');
  const { digest } = await json('survey?show=paused');
  await Promise.all([scheduler.resume('report'), scheduler.pause('other')]);
  const response = await post('all', { action: 'remove', filter: 'show=paused', shown: digest });
  expect([response.status, await scheduler.count()]).toEqual([409, 2]);
});

test('a stretch of missed slots has succeeded only when all of them have', async () => {
  const { scheduler, clock, json } = await served();
  scheduler.add('slow', (run) => run.scheduledTime.getUTCMinutes() === 10 && clock.sleep('55m'), every('10m'));
  await clock.advance('66m');
  const missed = async () => (await json('job?name=slow')).history.find(({ outcome }) => outcome === 'missed');
  const { scheduledTime: from, until } = await missed();
  await scheduler.backfill('slow', { from: Date.parse(until) - 600_000, until });
  await clock.advance('1s');
  expect((await missed()).rerunState).toBe(null);
  await scheduler.backfill('slow', { from, until });
  await clock.advance('1s');
  expect((await missed()).rerunState).toBe('succeeded');
});
