// What an operator does in an incident, in a browser, on each kind of store and host.
import { once } from 'node:events';
import { join } from 'node:path';
import express from 'express';
import { at, cron, every } from 'tickwright';
import { createDashboard, serveDashboard } from 'tickwright/dashboard';
import { sqlite } from 'tickwright/sqlite';
import { describe, expect, onTestFinished, test } from 'vitest';
import { becomes, isPast, never, reaches, untilAborted } from '../scheduler/real-time.js';
import { button, link, lists, shows, useBrowser } from '../support/browser.js';
import { fail } from '../support/errors.js';
import { LONG_LOCK, onServer, storeOn } from '../support/on-servers.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { relayTo } from '../support/relay.js';
import { gate, outcomesOf, stateOf, watchedScheduler } from '../support/schedulers.js';
import { UTC } from '../support/time.js';

const open = useBrowser();

const HOSTS = {
  async standalone(scheduler) {
    const { url, close } = await serveDashboard(scheduler);
    onTestFinished(close);
    return url;
  },
  async mounted(scheduler) {
    const { middleware } = createDashboard(scheduler, { authorize: () => true });
    const server = express().use(express.json()).use('/admin/jobs', middleware).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    return `http://127.0.0.1:${server.address().port}/admin/jobs`;
  },
};

function operatorTests(newBackend, host) {
  async function setUp(options) {
    const watched = watchedScheduler({ backend: newBackend(), ...options });
    const url = await HOSTS[host](watched.scheduler);
    await watched.scheduler.start();
    return { ...watched, url, visit: (place = '', pageOptions) => open(`${url}#${place}`, pageOptions) };
  }
  const says = (page, text) => shows(page.locator('.notice'), text);
  const refuses = (page, text) => shows(page.getByRole('dialog').getByRole('alert'), text);

  test('a failed slot and a missed one are run again from their rows, once for a double click', async () => {
    const { scheduler, runs, visit } = await setUp();
    const handler = (run) => runs.push(run.id) === 1 && fail(new Error('no report', { cause: new Error('no disk') }));
    const slot = +scheduler.now() + 600;
    await scheduler.add('failed', handler, at(slot)).add('missed', handler, at(slot)).pause('missed');
    const page = await visit('job=failed');
    await shows(page.locator('.history'), /failed[^]*no report\s+Caused by\s+no disk/);
    await button(page, 'Run again').dblclick();
    await says(page, '1 slot of failed will run.');
    await shows(page.locator('.history'), /succeeded[^]*backfilled[^]*succeeded later/);

    const other = await visit('job=missed');
    await button(other, 'Run it').click();
    await says(other, '1 slot of missed is waiting. Nothing runs while it is paused.');
    await button(other, 'Resume').dblclick();
    await reaches(runs, 3);
    expect(runs).toEqual(['failed', 'failed', 'missed'].map((name) => `${name}@${new Date(slot).toISOString()}`));
    expect(await stateOf(scheduler, 'missed')).not.toBe('paused');
  });

  test('a period is backfilled, a run cancelled, and data and options edited', async () => {
    const { scheduler, record, runs, visit } = await setUp();
    const handler = (run) => (record(run), run.data.hangs && untilAborted(run));
    await scheduler.add('report', handler, cron('0 9 1 1 *', UTC), { data: { id: 1 }, grace: '1h' }).flush();
    const page = await visit('job=report');
    await button(page, 'Backfill').click();
    await page.getByLabel('From').fill('2020-01-01T10:00');
    await page.getByLabel('Until').fill('2021-01-01T10:00');
    await button(page.getByRole('dialog'), 'Backfill').click();
    await says(page, '2 slots of report will run.');
    await reaches(runs, 2);

    await button(page, 'Edit data and options').click();
    for (const [text, message] of [
      ['{"id":1234567890123456789}', /Data: id: This number is too long/],
      ['{"id":1e999}', /Data: id: This number is too large/],
      ['{"id":1,"id":2}', /Data: id: This name is a duplicate/],
      ['{id:1}', /Data: It is not JSON/],
    ]) {
      await page.getByLabel('Data').fill(text);
      await button(page, 'Save').click();
      await refuses(page, message);
    }
    await page.getByLabel('Data').fill('{"hangs":true}');
    await page.getByLabel('Options').fill('{"timeout":"soon"}');
    await button(page, 'Save').click();
    await refuses(page, /Options: timeout/);
    await page.getByLabel('Options').fill('{"timeout":"1h"}');
    await button(page, 'Save').click();
    await says(page, 'The changes to report are saved.');
    expect((await scheduler.get('report')).options).toEqual({ timeout: '1h' });

    await button(page, 'Run now').dblclick();
    await reaches(runs, 3);
    await button(page, 'Cancel runs').click();
    await says(page, /is told to stop/);
    await shows(page.locator('.history'), /cancelled/);
    expect(await outcomesOf(scheduler, 'report')).toEqual(['succeeded', 'succeeded', 'cancelled']);
  });

  test('a one-off is made from a date, and nothing typed is lost on the way', async () => {
    const { scheduler, record, visit } = await setUp();
    await scheduler.define('remind', record).add('taken', record, never).flush();
    const page = await visit();
    await link(page, 'Timeline').click();
    await link(page, 'Jobs').click();
    await button(page, 'New job').click();
    const [kind, text] = [page.getByLabel('Kind'), page.getByLabel('Schedule', { exact: true })];
    await page.getByLabel('Name').fill('taken');
    await text.fill('FREQ=WEEKLY;BYDAY=MO;BYHOUR=9');
    await shows(page.locator('.preview'), /Every week on Monday at 09:00/);
    await kind.selectOption('json');
    await text.fill('{"hourly": 5}');
    await kind.selectOption('text');
    expect(await text.inputValue()).toBe('FREQ=WEEKLY;BYDAY=MO;BYHOUR=9');
    await text.fill('0 0 9 ? * 2');
    await shows(page.locator('.preview'), /^Schedule: (?!.*dialect).*under "Syntax"/);
    await kind.selectOption('json');
    expect(await text.inputValue()).toBe('{"hourly": 5}');

    page.questions.answer = false;
    await page.keyboard.press('Escape');
    await button(page, 'Cancel').click();
    await page.goBack();
    await eventually(() => expect(page.questions.asked).toEqual(['confirm', 'confirm', 'confirm']));

    await kind.selectOption('once');
    await page.getByLabel('Date and time').fill('2999-03-05T09:00');
    await page.getByLabel('Time zone').fill('tokyo');
    await button(page, 'Create').click();
    await refuses(page, /Name: There is already a job or group named "taken". Choose another name\.$/);
    await page.getByLabel('Name').fill('reminder');
    await button(page, 'Create').click();
    await shows(page.locator('h1'), 'reminder');
    expect((await scheduler.get('reminder')).nextTriggerTime).toEqual(new Date('2999-03-05T00:00Z'));
    await button(page, 'Edit schedule').click();
    expect(await page.getByLabel('Date and time').inputValue()).toBe('2999-03-05T01:00');
  });

  test('the first screen leads to what is wrong, and each action says what really came of it', async () => {
    const { scheduler, record, visit } = await setUp();
    scheduler.add('flaky', () => fail(), null, { runOnStart: true, retry: { attempts: 3, delay: '1h' } });
    scheduler.add('off', record, never, { enabled: false }).add('spent', record, every(10), { maxCount: 1 });
    scheduler.group('group', never).add('member', record);
    await scheduler.create('orphan', { handler: 'absent', policy: never });
    await Promise.all([scheduler.pause('group'), scheduler.pause('off'), becomes(scheduler, 'spent', 'finished')]);
    const page = await visit();
    const health = page.getByRole('region', { name: 'Health' });
    await link(health, '1 failing').click();
    await lists(page, ['flaky']);
    await shows(page.locator('tbody'), /retrying[^]*boom[^]*attempt 2/);
    await link(page, 'flaky').click();
    await shows(page.locator('dl'), /Next attempt[^]*in 60 min\s*attempt 2\s+Attempt 1 of 3 failed\s+boom/);
    expect(await page.locator('main').innerText()).not.toMatch(/running|not run yet/);

    await page.goBack();
    await link(health, 'orphan').click();
    await button(page, 'Run now').click();
    await says(page, /No started process has its code/);
    for (const [name, why] of [
      ['member', 'its group "group" is paused'],
      ['off', 'it is disabled'],
    ]) {
      await page.goto(page.url().replace(/#.*/, `#job=${name}`));
      await shows(page.locator('h1'), name);
      await button(page, 'Resume').click();
      await says(page, `${name} still does not run, because ${why}.`);
    }
    await page.goto(page.url().replace(/#.*/, '#job=spent'));
    await shows(page.locator('h1'), 'spent');
    await button(page, 'Edit schedule').click();
    await page.getByLabel('Schedule', { exact: true }).fill('1h');
    await shows(page.locator('.preview'), /^Every hour\s+It has had all the runs that its maxCount allows/);
    await button(page, 'Save').click();
    await says(page, /is saved. It has had .* maxCount/);
  });

  test('history says why a run was late, and the page says when nothing will start', async () => {
    const { scheduler, record, visit } = await setUp();
    const [holder, limit] = [gate(), { key: 'one' }];
    await scheduler.add('holder', holder.handler, null, { limit, runOnStart: true }).flush();
    await reaches(holder.entered, 1);
    await scheduler.add('late', record, null, { limit, runOnStart: true }).flush();
    const [since, page] = [+scheduler.now(), await visit('job=late&zone=Kolkata')];
    await isPast(scheduler, since + 1100);
    holder.open();
    await shows(page.locator('.history'), /GMT\+5:30\s+[\d.]+ s late: it waited for its limit/);
    await page.getByLabel('Time in Asia/Kolkata').fill('09:00');
    await button(page, 'Explain').click();
    await shows(page.locator('form [role=status]'), /^\w{3},? \d+ \w+.*09:00:00 GMT\+5:30: .*Asia\/Kolkata/);

    const last = gate();
    await scheduler.add('last', last.handler, null, { runOnStart: true }).flush();
    await Promise.all([reaches(last.entered, 1), shows(page.locator('.live'), 'Live')]);
    const stopped = scheduler.stop();
    await shows(page.locator('.banner'), /Nothing will start/);
    last.open();
    await stopped;
  });

  test('reload, Back and a pasted link keep the place, and paging keeps the focus on screen', async () => {
    const { scheduler, visit } = await setUp();
    const names = Array.from({ length: 101 }, (_, index) => `job-${index + 100}`);
    await scheduler.createMany([...names, 'other'].map((name) => ({ name, handler: 'work', policy: null })));
    const page = await visit();
    const scroll = (target = page) => target.evaluate('Math.round(scrollY)');
    await page.getByLabel('Show times in').fill('Tokyo');
    await page.getByLabel('Search').fill('JOB- ');
    await page.getByLabel('Show', { exact: true }).selectOption('Scheduled');
    await link(page, 'Next').press('Enter');
    await lists(page, names.slice(50, 100));
    await eventually(async () =>
      expect([await page.locator(':focus').innerText(), await scroll()]).toEqual(['Jobs', 0]),
    );

    await page.mouse.wheel(0, 700);
    await eventually(() => expect(page.url()).toContain('scroll=700'));
    const pasted = await open(page.url());
    await page.reload();
    await link(page, 'job-168').click();
    await shows(page.locator('h1'), 'job-168');
    await page.goBack();
    for (const each of [page, pasted]) {
      await lists(each, names.slice(50, 100));
      await eventually(async () => expect(await scroll(each)).toBe(700));
      expect(await each.getByLabel('Show times in').inputValue()).toBe('Asia/Tokyo');
    }
    await page.goBack();
    await lists(page, names.slice(0, 50));

    await link(pasted, 'Next').click();
    await lists(pasted, ['job-200']);
    await scheduler.remove('job-200');
    await lists(pasted, names.slice(50, 100));
  });

  test('the timeline names all the jobs of a busy moment, and finds a member', async () => {
    const { scheduler, record, visit } = await setUp();
    const slot = at(+scheduler.now() + 3_600_000);
    const group = scheduler.group('chores', slot);
    for (const name of 'abcdefg') group.add(`member-${name}`, record);
    await scheduler.create('orphan', { handler: 'absent', policy: slot });
    const page = await visit('timeline');
    await button(page, 'Show all 7').click();
    await shows(page.locator('.busiest'), /^7 jobs in the 10 minutes from .*member-a, .*member-g\s*$/);
    await page.getByLabel('Search').fill('member-c ');
    await shows(page.locator('.timeline .name').first(), 'member-c');
    expect(await page.locator('.lane .planned').count()).toBe(1);
    await page.getByLabel('Search').fill('nobody');
    await shows(page.locator('main'), 'No job has "nobody" in its name.');
  });

  test('a server that goes silent is noticed, with the data kept and the controls disabled', async () => {
    const { scheduler, record, url } = await setUp();
    await scheduler.add('report', record, never).flush();
    const relay = await relayTo({ url, port: Number(new URL(url).port) });
    const page = await open(`${relay.url}#job=report`);
    await shows(page.locator('dl'), /2999/);
    relay.cut();
    await shows(page.locator('.banner'), host === 'mounted' ? /connection is lost/ : /connection is lost.*new URL/);
    await shows(page.locator('dl'), /2999/);
    expect(await button(page, 'Pause').isDisabled()).toBe(true);
  });
}

describe.each(Object.keys(HOSTS))('%s, on SQLite', (host) =>
  operatorTests(() => sqlite(join(scratchFolder(), 'jobs.db')), host),
);
onServer('PostgreSQL', (server) =>
  describe.each(Object.keys(HOSTS))('%s', (host) =>
    operatorTests(() => server.backend(storeOn(server, LONG_LOCK)), host),
  ),
);
