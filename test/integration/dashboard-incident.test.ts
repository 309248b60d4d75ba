// An incident that touches many jobs, handled in a browser, and the ways in which the page must not mislead.
import { join } from 'node:path';
import { at, cron, every, RateLimitError } from 'tickwright';
import { serveDashboard } from 'tickwright/dashboard';
import { command } from 'tickwright/handlers';
import { sqlite } from 'tickwright/sqlite';
import { describe, expect, onTestFinished, test } from 'vitest';
import { becomes, isPast, never, reaches, untilAborted } from '../scheduler/real-time.js';
import { button, link, lists, shows, useBrowser } from '../support/browser.js';
import { fail } from '../support/errors.js';
import { LONG_LOCK, onServer, storeOn } from '../support/on-servers.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { relayTo } from '../support/relay.js';
import { gate, outcomesOf, stateOf, virtualScheduler, watchedScheduler } from '../support/schedulers.js';
import { HOUR, MINUTE, UTC } from '../support/time.js';

const open = useBrowser();
const says = (page, text) => shows(page.locator('.notice'), text);
const dialogOf = (page) => page.getByRole('dialog');
const choose = (page, label, option) => page.getByLabel(label, { exact: true }).selectOption(option);
const PHONE = { viewport: { width: 390, height: 700 } };

async function served(watched) {
  const { url, close } = await serveDashboard(watched.scheduler);
  onTestFinished(close);
  return { ...watched, url, visit: (place = '', options = undefined) => open(`${url}#${place}`, options) };
}

function incidentTests(newBackend) {
  async function setUp(options) {
    const watched = watchedScheduler({ backend: newBackend(), ...options });
    await watched.scheduler.start();
    return served(watched);
  }

  /** 300 reminders that fail alike until the mail is mended, and two jobs that fail otherwise. */
  async function outage() {
    const context = await setUp();
    const { scheduler } = context;
    const mail = { isDown: true, sent: [] };
    scheduler.define('remind', ({ name, data }) => {
      if (data === undefined) fail(new Error('The address is missing.'));
      if (mail.isDown) fail(new Error(`connect ECONNREFUSED 10.0.0.${data % 200}:25`));
      mail.sent.push(name);
    });
    scheduler.define('bill', () => fail(new Error('connect ECONNREFUSED 10.0.0.1:25')));
    const policy = at(scheduler.now());
    const reminder = (_, data) => ({
      name: `remind:${data + 100}`,
      handler: 'remind',
      policy,
      data,
      tenant: `shop-${data % 3}`,
    });
    await scheduler.createMany([
      ...Array.from({ length: 300 }, reminder),
      { name: 'odd', handler: 'remind', policy },
      { name: 'bill', handler: 'bill', policy },
    ]);
    await eventually(async () => expect(await scheduler.count({ failing: true })).toBe(302));
    return { ...context, mail };
  }

  test('failures are grouped by cause, and a group is run again at once, after its count is shown', async () => {
    const { scheduler, mail, visit } = await outage();
    const page = await visit();
    const causes = page.locator('.causes li');
    await shows(causes.first(), /^300 jobs of remind: connect ECONNREFUSED/);
    expect(await causes.count()).toBe(3);
    mail.isDown = false;
    await button(causes.first(), 'Run again…').click();
    await button(dialogOf(page), 'Run again for 300 jobs').click();
    await says(page, '300 jobs will run again.');
    await reaches(mail.sent, 300);
    await eventually(async () => expect(await causes.count()).toBe(2));
    expect([new Set(mail.sent).size, await outcomesOf(scheduler, 'odd')]).toEqual([300, ['failed']]);
  });

  test('a cause says how many of its jobs are paused', async () => {
    const { scheduler, visit } = await outage();
    await scheduler.pauseMany({ tenant: 'shop-1' });
    await shows((await visit()).locator('.causes li').first(), '100 paused');
  });

  test("a failed command's row gives the last line that it printed", async () => {
    const { scheduler, visit } = await setUp();
    await scheduler.add('export', command('seq 15; echo disk full; exit 3'), null).runNow('export');
    const page = await visit('job=export');
    await shows(page.locator('.history summary').first(), /^The command exited with code 3: disk full$/);
  });

  test('the list filters by handler, tenant and code, gives a total, and acts on all that match', async () => {
    const { scheduler, visit } = await outage();
    await scheduler.create('orphan', { handler: 'absent', policy: at(+scheduler.now() + 16 * HOUR) });
    const page = await visit();
    const total = page.locator('.total');
    await shows(total, '303 jobs');
    await shows(page.getByRole('region', { name: 'Health' }), /no code\s+orphan/);
    expect(await page.locator('main').innerText()).not.toMatch(/without code/);
    await choose(page, 'Show', 'No code');
    await lists(page, ['orphan']);
    await choose(page, 'Show', 'All');
    await choose(page, 'Handler', 'remind');
    await shows(total, '301 jobs');
    await page.getByLabel('Tenant').fill('shop-1');
    await shows(total, '100 jobs');
    await shows(page.locator('tbody th').first(), /remind:101\s+remind · tenant shop-1/);

    for (const [label, confirm, notice] of [
      ['Pause…', 'Pause 100 jobs', '100 jobs paused.'],
      ['Resume…', 'Resume 100 jobs', '100 jobs resumed.'],
      ['Cancel runs…', 'Cancel runs of 100 jobs', '100 jobs had nothing to cancel.'],
    ]) {
      await button(page, label).click();
      await button(dialogOf(page), confirm).click();
      await says(page, notice);
    }
    await button(page, 'Remove…').click();
    await button(dialogOf(page), 'Remove 100 jobs').waitFor();
    await scheduler.create('late', { handler: 'remind', policy: never, tenant: 'shop-1' });
    await button(dialogOf(page), 'Remove 100 jobs').click();
    await shows(dialogOf(page).getByRole('alert'), /Not done.*now 101 jobs/);
    await button(dialogOf(page), 'Remove 101 jobs').click();
    await says(page, '101 jobs removed.');
    expect(await scheduler.count()).toBe(203);
  });

  test('runs are filtered and paged, and the handlers and the timeline count them', async () => {
    const { scheduler, record, visit } = await outage();
    await scheduler
      .add('zz-well', record, every('1h', { from: +scheduler.now() - 1 }))
      .runNow('zz-well', { wait: true });
    const page = await visit('runs');
    await shows(page.locator('tbody tr').first(), /zz-well\s+succeeded/);
    await choose(page, 'Outcome', 'Failed');
    await choose(page, 'Ended', 'In the last hour');
    await link(page, 'Next').click();
    await shows(page.locator('.pager').first(), 'Page 2');
    await choose(page, 'Handler', 'bill');
    await lists(page, ['bill']);
    await choose(page, 'Ended', 'Between two times');
    await page.getByLabel('Until').fill('2020-01-01T00:00');
    await shows(page.locator('main'), 'No such run is on record.');

    await link(page, 'Handlers').click();
    await shows(
      page.getByRole('region', { name: 'remind' }),
      /Runs\s+301 \(day before: 0\)\s+Failure rate\s+100% \(day before: no runs\)\s+Mean duration\s+\d/,
    );
    await link(page, 'Timeline').click();
    await shows(page.locator('.past-total'), '303 runs ended, 302 failed');
    await shows(page.locator('.worst'), /^[123]\d\d failed in the 10 minutes from /);
    expect(await page.locator('.timeline .name').allInnerTexts()).toContain('zz-well');
    expect(await page.locator('.lane .failed').count()).toBe(59);
  });

  test('a handler shows what is running, and what is waiting under its limit', async () => {
    const { scheduler, visit } = await setUp();
    const held = gate();
    scheduler.define('send', held.handler, { limit: { concurrency: 2 } });
    await scheduler.createMany([...'abcde'].map((name) => ({ name, handler: 'send', policy: at(scheduler.now()) })));
    await reaches(held.entered, 2);
    const page = await visit('handlers');
    await shows(
      page.getByRole('region', { name: 'send' }),
      /2 running, 3 waiting\s+Running: \w, \w\s+Limit: 2 at once/,
    );
    const list = await visit();
    await eventually(async () =>
      expect((await list.locator('.badges').allInnerTexts()).sort().join()).toBe(
        'running,running,waiting,waiting,waiting',
      ),
    );
    held.open();
  });

  test('a run that waits to retry shows its output, and Retry now makes no second run', async () => {
    const { scheduler, visit } = await setUp();
    const ids = [];
    const send = ({ id, attempt, log }) => {
      ids.push(id);
      log(`try ${attempt}`);
      if (attempt === 1) fail();
    };
    scheduler.define('send', send, { retry: { attempts: 3, delay: '1h' } });
    await scheduler.create('mail', { handler: 'send', policy: at(scheduler.now()) });
    const page = await visit('job=mail');
    await shows(page.locator('dl'), /Attempt 1 failed/);
    await page.getByText('Output', { exact: true }).click();
    await shows(page.getByRole('log'), 'try 1');
    await button(page, 'Retry now').click();
    await becomes(scheduler, 'mail', 'finished');
    expect(ids).toEqual([ids[0], ids[0]]);
  });

  test.each([
    ['under a limit', { limit: { concurrency: 1 } }],
    ['with no limit', {}],
  ])('a run that a RateLimitError holds back says until when, %s', async (_, options) => {
    const { scheduler, visit } = await setUp();
    scheduler.define('send', () => fail(new RateLimitError('1h')), options);
    await scheduler.create('mail', { handler: 'send', policy: at(scheduler.now()) });
    await shows((await visit('job=mail')).locator('.history'), /A RateLimitError holds it back until \w/);
    const handler = (await visit('handlers')).getByRole('region', { name: 'send' });
    await shows(
      handler,
      options.limit ? /1 waiting\s+A RateLimitError holds them back until \w/ : /0 running, 1 waiting/,
    );
  });

  test("a success shows its output line by line with the cut marked, and a command's job its command", async () => {
    const { scheduler, visit } = await setUp();
    await scheduler.add('count', command('echo "<b>first</b>"; seq 9000'), null).runNow('count', { wait: true });
    const page = await visit('job=count');
    await shows(page.locator('dl'), /Command\s+echo "<b>first<\/b>"; seq 9000/);
    for (const view of ['job', 'runs']) {
      if (view === 'runs') await link(page, 'Runs').click();
      await page.locator(view === 'job' ? 'h1:text("count")' : 'h1:text("Runs")').waitFor();
      await page.getByText('Output', { exact: true }).click();
      await shows(page.getByRole('log'), /^<b>first<\/b>\n1\n2\n[^]*is cut here\.\n[^]*\n8999\n9000$/);
    }
  });

  test('a long history says what it leaves out, and an early failure can be reached and mended', async () => {
    const { scheduler, runs, visit } = await setUp({ historyLimit: 500 });
    await scheduler.add('report', (run) => runs.push(run) === 3 && fail(), cron('0 0 * * *', UTC)).flush();
    await scheduler.backfill('report', { from: '2020-01-01T00:00Z', until: '2020-08-08T00:00Z', wait: true });
    const page = await visit('job=report');
    await shows(page.locator('main'), 'These are the latest 100 of 221.');
    await link(page, 'Show older entries').click();
    await eventually(async () => expect(await page.locator('.history tbody tr').count()).toBe(221));
    await link(page, 'Show only the 1 that did not succeed').click();
    await button(page, 'Run again').click();
    await shows(page.locator('.history tbody'), /^[^\n]*3 Jan 2020[^]*succeeded later$/);
  });

  test('options need units, and a later save does not undo an earlier one', async () => {
    const { scheduler, record, visit } = await setUp();
    await scheduler.add('report', record, never, { retry: { attempts: 2, delay: 500 } }).flush();
    const [first, second] = [await visit('job=report'), await visit('job=report')];
    const save = async (page, options) => {
      await page.getByLabel('Options').fill(JSON.stringify(options));
      await button(page, 'Save').click();
    };
    for (const page of [first, second]) await button(page, 'Edit data and options').click();
    await save(first, { timeout: 60, retry: { attempts: 2, delay: 500 } });
    await shows(dialogOf(first).getByRole('alert'), 'Options: timeout: 60 has no unit. Write 60s');
    await save(first, { timeout: '60s', retry: { attempts: 3, delay: 500 } });
    await says(first, /are saved/);
    await save(second, { retry: { attempts: 2, delay: '1m' } });
    await shows(dialogOf(second).getByRole('alert'), /option retry has been changed/);
    await save(second, { grace: '1h', retry: { attempts: 2, delay: 500 } });
    await says(second, /are saved/);
    expect((await scheduler.get('report')).options).toEqual({
      timeout: '60s',
      grace: '1h',
      retry: { attempts: 3, delay: 500 },
    });
  });

  test('Backfill counts first, and Cancel runs says what it drops and keeps the error', async () => {
    const { scheduler, runs, visit } = await setUp();
    scheduler.add('report', (run) => (runs.push(run), untilAborted(run)), cron('0 0 9 1 1 * 2020-2024,2999', UTC));
    await scheduler.add('flaky', () => fail(), null, { runOnStart: true, retry: { attempts: 3, delay: '1h' } }).flush();
    const page = await visit('job=report');
    await button(page, 'Backfill').click();
    await shows(dialogOf(page).getByRole('status'), '0 slots will run.');
    await page.getByLabel('From').fill('2020-01-01T00:00');
    await page.getByLabel('Until').fill('2024-06-01T00:00');
    await shows(dialogOf(page), /before the job existed[^]*5 slots will run\./);
    expect(runs).toEqual([]);
    await button(dialogOf(page), 'Backfill').click();
    await shows(page.locator('.history tbody'), /1 Jan 2020[^]*running[^]*backfilled/);
    await shows(page.locator('dl'), /Waiting\s+4 runs/);
    await button(page, 'Cancel runs').click();
    await says(page, /told to stop.* 4 waiting runs are dropped\./);

    const other = await visit('job=flaky');
    await shows(other.locator('.history tbody'), /retrying/);
    await button(other, 'Cancel runs').click();
    await shows(other.locator('.history tbody'), /cancelled[^]*after this failure\.\s+boom/);
  });

  test('a failing row gives its reason, and the whole of a long one', async () => {
    const { scheduler, record, visit } = await setUp();
    const long = `${'The upstream said no. '.repeat(30)}The end.`;
    const [start, slot] = [{ runOnStart: true }, +scheduler.now() + 300];
    scheduler.add('all', () => fail(new AggregateError([new Error('connect ETIMEDOUT')])), null, start);
    scheduler.add('long', () => fail(new Error(long)), null, start);
    await scheduler.create('missed', { handler: 'work', policy: at(slot), missed: 'skip', grace: 0 });
    await isPast(scheduler, slot + 200);
    scheduler.define('work', record);
    const page = await visit('show=failing');
    await lists(page, ['all', 'long', 'missed']);
    await shows(page.locator('tbody'), /connect ETIMEDOUT[^]*Its last slot was missed\./);
    const summary = page.locator('.reason > summary').last();
    const isWhole = () => summary.evaluate((element) => element.scrollHeight <= element.clientHeight);
    expect(await isWhole()).toBe(false);
    await summary.click();
    expect([await isWhole(), await summary.innerText()]).toEqual([true, long]);
  });

  test('runs by hand are counted, a second Enter does nothing, and a mended row says so', async () => {
    const { scheduler, runs, visit } = await setUp();
    await scheduler.add('report', (run) => runs.push(run) === 3 && fail(), never).flush();
    for (let run = 0; run < 3; run++) await scheduler.runNow('report', { wait: true });
    const page = await visit('job=report');
    await button(page, 'Run again').click();
    await shows(page.locator('dl'), /Runs\s+0 on schedule, 4 by hand/);
    await shows(page.locator('.history'), 'succeeded later');
    expect(await button(page, 'Run again').count()).toBe(0);

    const posts = [];
    page.on('request', (request) => request.method() === 'POST' && posts.push(request.url().split('/').at(-1)));
    await button(page, 'Pause').focus();
    // The events carry their own times, so a busy machine cannot stretch the gap between them.
    const session = await page.context().newCDPSession(page);
    const enter = (timestamp) =>
      session.send('Input.dispatchKeyEvent', { type: 'keyDown', key: 'Enter', text: '\r', timestamp });
    const now = Date.now() / 1000;
    await enter(now);
    await button(page, 'Resume').waitFor();
    await enter(now + 0.3);
    await button(page, 'Cancel runs').click();
    await says(page, /had no run in flight/);
    expect([posts, await stateOf(scheduler, 'report')]).toEqual([['pause', 'cancel'], 'paused']);
  });

  test('removing a running job offers to cancel its run', async () => {
    const { scheduler, runs, visit } = await setUp();
    await scheduler.add('stuck', (run) => (runs.push(run), untilAborted(run)), null, { runOnStart: true }).flush();
    await becomes(scheduler, 'stuck', 'running');
    const page = await visit('job=stuck');
    await button(page, 'Remove').click();
    await page.getByLabel('Also cancel its run').check();
    await button(dialogOf(page), 'Remove').click();
    await says(page, 'stuck is removed. Its run is told to stop.');
    await eventually(() => expect(runs[0].signal.aborted).toBe(true));
  });

  test('the zone stays through Back, an unknown city gets a hint, and a lost connection keeps the view', async () => {
    const { scheduler, record, url } = await setUp();
    await scheduler.add('report', record, never).flush();
    const relay = await relayTo({ url, port: Number(new URL(url).port) });
    const page = await open(relay.url);
    await link(page, 'report').click();
    const zone = page.getByLabel('Show times in');
    await zone.fill('Springfield');
    await shows(page.locator('header'), /No zone has that name/);
    await zone.fill('Tokyo');
    await zone.blur();
    await page.goBack();
    await lists(page, ['report']);
    await shows(page.locator('tbody'), /GMT\+9/);

    relay.cut();
    await shows(page.locator('.banner'), /connection is lost/);
    const place = page.url();
    for (const name of ['report', 'Timeline']) await link(page, name).click({ force: true });
    expect(page.url()).toBe(place);
    await page.goForward();
    await lists(page, ['report']);
  });

  test('the timeline draws a cancelled run and a retry, and keeps the past of a paused group', async () => {
    const { scheduler, record, runs, visit } = await setUp();
    const retry = { attempts: 2, delay: '20h' };
    scheduler.add('flaky', () => fail(), every('6h', { from: +scheduler.now() - 1 }), { runOnStart: true, retry });
    scheduler.add('stuck', (run) => (runs.push(run), untilAborted(run)), null, { runOnStart: true });
    scheduler
      .group('group', never)
      .add('a', () => {})
      .add('b', record);
    await scheduler.runNow('group', { wait: true });
    await reaches(runs, 2);
    await Promise.all([scheduler.cancel('stuck'), scheduler.pause('group')]);
    await eventually(async () => expect(await outcomesOf(scheduler, 'stuck')).toEqual(['cancelled']));
    const page = await visit('timeline', PHONE);
    await shows(page.locator('.past-total'), '3 runs ended');
    const marksOf = (name) =>
      page
        .getByRole('img', { name: `When ${name} ran` })
        .locator('path')
        .evaluateAll((all) =>
          all.flatMap((path) =>
            path
              .getAttribute('d')
              .match(/M/g)
              .map(() => path.getAttribute('class')),
          ),
        );
    expect(await marksOf('stuck')).toEqual(['cancelled']);
    // The retry after 20 hours and the slot after 24, but not the three slots that the wait holds up.
    expect(await marksOf('flaky')).toEqual(['failed', 'planned', 'planned']);
    const caption = page.locator('.marks').first();
    await shows(caption, /^failed \w+ \d\d:\d0–\d\d:\d0 · planned /);
    await page
      .locator('.lane')
      .first()
      .click({ position: { x: 320, y: 8 } });
    await shows(caption, /^planned \w+ \d\d:\d0–\d\d:\d0$/);
  });

  test('the pager comes before the rows, and no view overflows on a phone', async () => {
    const { visit } = await outage();
    const page = await visit('show=failing', PHONE);
    await link(page, 'Next').waitFor();
    await page.getByLabel('Search').focus();
    for (let presses = 0; (await page.locator(':focus').innerText()) !== 'Next'; presses++) {
      expect(presses, 'presses of Tab to reach the pager').toBeLessThan(20);
      await page.keyboard.press('Tab');
    }
    for (const [name, content] of [
      ['Runs', '.history'],
      ['Handlers', '.handler'],
      ['Jobs', '.jobs'],
    ]) {
      await link(page, name).click();
      await page.locator(content).first().waitFor();
      expect(await page.locator('html').evaluate((root) => root.scrollWidth), name).toBe(390);
    }
  });

  test("Backfill's period holds no slot from before the job was made, and an earlier start is marked", async () => {
    const { scheduler, visit } = await setUp();
    await scheduler.create('report', { handler: 'later', policy: every('15m'), enabled: false });
    const made = +(await scheduler.get('report')).addedTime;
    const page = await visit('job=report', { timezoneId: 'UTC' });
    await button(page, 'Backfill').click();
    expect(Date.parse(`${await page.getByLabel('From').inputValue()}Z`)).toBeGreaterThan(made - MINUTE);
    await page.getByLabel('From').fill(new Date(made - HOUR).toISOString().slice(0, 16));
    await shows(dialogOf(page), /This is before the job existed/);
    await shows(dialogOf(page).getByRole('status'), /^[45] slots will run/);
  });

  test('a row of missed slots gives the count that its button runs', async () => {
    const { scheduler, record, runs, visit } = await setUp();
    const from = +scheduler.now() + 300;
    const slots = {
      between: { every: '1ms' },
      from: new Date(from).toISOString(),
      until: new Date(from + 1288).toISOString(),
    };
    await scheduler.create('busy', { handler: 'later', policy: slots, missed: 'skip', grace: 0 });
    await isPast(scheduler, from + 1500);
    scheduler.define('later', record);
    const page = await visit('job=busy');
    await shows(page.locator('.history'), /1,289 slots up to/);
    expect(runs).toEqual([]);
    await button(page, 'Run these').click();
    await says(page, '1,289 slots of busy will run.');
  });
}

describe('on SQLite', () => incidentTests(() => sqlite(join(scratchFolder(), 'jobs.db'))));
onServer('PostgreSQL', (server) => incidentTests(() => server.backend(storeOn(server, LONG_LOCK))));

test('runs that are cancelled while they wait do not lower the mean duration', async () => {
  const { scheduler, clock, visit } = await served(virtualScheduler());
  await scheduler.define('send', () => clock.sleep('20s'), { limit: { concurrency: 1 } }).start();
  await scheduler.createMany([...'abcd'].map((name) => ({ name, handler: 'send', policy: at(scheduler.now()) })));
  await clock.advance('25s');
  await scheduler.cancelMany({ handler: 'send' });
  await clock.advance('1m');
  const page = await visit('handlers');
  await shows(page.getByRole('region', { name: 'send' }), /Runs\s+4 [^]*Mean duration\s+20 s/);
});

test("Backfill's period starts when the job was made", async () => {
  const { scheduler, clock, record, visit } = await served(virtualScheduler());
  await scheduler.add('report', record, every('15m')).start();
  await scheduler.pause('report');
  await clock.advance('4h');
  const page = await visit('job=report');
  await button(page, 'Backfill').click();
  expect(await page.getByLabel('From').inputValue()).toBe('2027-01-01T01:00');
  await shows(dialogOf(page).getByRole('status'), '17 slots will run.');
});
