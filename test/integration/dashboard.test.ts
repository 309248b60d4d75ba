import { join } from 'node:path';
import { cron, every } from 'tickwright';
import { serveDashboard } from 'tickwright/dashboard';
import { describe, expect, onTestFinished, test } from 'vitest';
import { button, link, lists, shows, useBrowser } from '../support/browser.js';
import { fail } from '../support/errors.js';
import { onServer } from '../support/on-servers.js';
import { eventually, launch, ROOT, scratchFolder } from '../support/processes.js';
import { stateOf, virtualScheduler } from '../support/schedulers.js';
import { UTC } from '../support/time.js';

const MARKUP = '<img src=x onerror=alert(1)>';
const daily = cron('0 9 * * *', UTC);

const open = useBrowser();

async function openScheduler(scheduler, options, pageOptions) {
  const dashboard = await serveDashboard(scheduler, options);
  onTestFinished(dashboard.close);
  return { dashboard, page: await open(dashboard.url, pageOptions) };
}

async function runCommand(cwd) {
  const process = launch([join(ROOT, 'dist/cli.js'), 'run', '--dashboard', 'jobs.yaml'], { cwd });
  await eventually(() => expect(process.stdout).toMatch(/started/));
  return { process, page: await open(/dashboard at (\S+)/.exec(process.stdout)[1]) };
}

const FILES = {
  'job.mjs': 'export default ({ name, data }) => console.log(`${name} got ${JSON.stringify(data)}`);',
  'jobs.yaml':
    'timeZone: America/Lima\nstore: { sqlite: ./jobs.db }\nhandlers: { remind: ./job.mjs }\njobs: { report: { run: ./job.mjs, cron: "0 0 9 1 1 * 2999", timeZone: Asia/Tokyo } }',
};

test('an edited schedule is previewed as one types, and the job follows it', async () => {
  const { process, page } = await runCommand(scratchFolder(FILES));
  await page.getByRole('link', { name: 'report' }).click();
  await button(page, 'Edit schedule').click();
  const [text, preview] = [page.getByLabel('Schedule', { exact: true }), page.locator('.preview')];
  await text.fill('61 * * * *');
  await shows(preview, /"61" in the minute field/);
  await button(page, 'Save').click();
  await shows(page.getByRole('dialog').getByRole('alert'), /Not done/);
  await text.fill('30 9 * * MON');
  await shows(preview, /^At 09:30 on Monday \(Asia\/Tokyo\)\s+(Mon.* 09:30:00 GMT\+9\s*){5}$/);

  await text.fill('* * * * * *');
  await button(page, 'Save').click();
  await shows(page.locator('dl'), /Every second \(Asia\/Tokyo\)/);
  await shows(page.locator('.history'), /succeeded[^]*succeeded/);
  expect([process.stdout, await page.locator('.chart rect').count()]).toEqual([
    expect.stringContaining('report succeeded'),
    expect.toSatisfy((bars) => bars >= 2),
  ]);
});

test('the editor shows a day rule, keeps it, and asks for one where it is needed', async () => {
  const { scheduler, record } = virtualScheduler();
  await scheduler.add('report', record, cron('0 0 0 1-7 * MON', { ...UTC, dayRule: 'or' })).start();
  const { page } = await openScheduler(scheduler);
  await page.getByRole('link', { name: 'report' }).click();
  await button(page, 'Edit schedule').click();
  const [text, rule] = [page.getByLabel('Schedule', { exact: true }), page.getByLabel('Day of month')];
  await text.fill('0 0 6 1-7 * MON');
  await button(page, 'Save').click();
  await shows(page.locator('dl'), /At 06:00 .* and also on Monday/);

  await button(page, 'Edit schedule').click();
  await rule.selectOption('Not chosen');
  await shows(page.locator('.preview'), /choose "and".*MON#1/);
  await rule.selectOption('and');
  await shows(page.locator('.preview'), /if that is Monday/);
  await rule.selectOption('Not chosen');
  await text.fill('0 9 * * *');
  expect(await rule.isHidden()).toBe(true);
});

function zoneTest(storeFor) {
  test("a new job's JSON schedule that names no zone is in the settings file's", async () => {
    const settings = FILES['jobs.yaml'].replace('{ sqlite: ./jobs.db }', JSON.stringify(storeFor()));
    const { page } = await runCommand(scratchFolder({ ...FILES, 'jobs.yaml': settings }));
    await button(page, 'New job').click();
    expect(await page.getByLabel('Time zone').inputValue()).toBe('America/Lima');
    await page.getByLabel('Name').fill('reminder');
    await page.getByLabel('Kind').selectOption('json');
    await page.getByLabel('Schedule', { exact: true }).fill('{ "daily": "9:00" }');
    await shows(page.locator('.preview'), 'At 09:00 every day (America/Lima)');
    await button(page, 'Create').click();
    await shows(page.locator('dl'), /At 09:00 every day \(America\/Lima\)/);
  });
}

describe('on SQLite', () => zoneTest(() => ({ sqlite: './jobs.db' })));
onServer('PostgreSQL', (server) => zoneTest(() => ({ postgres: { url: server.url } })));

test('a job created on SQLite survives a restart, and the page says when the connection is lost', async () => {
  const folder = scratchFolder(FILES);
  const { process, page } = await runCommand(folder);
  await button(page, 'New job').click();
  await page.getByLabel('Name').fill('reminder:42');
  await page.getByLabel('Kind').selectOption('Fixed interval');
  await page.getByLabel('Schedule', { exact: true }).fill('300ms');
  await page.getByLabel('Data').fill('{ "customer": 42 }');
  await button(page, 'Create').click();
  await shows(page.locator('h1'), 'reminder:42');
  expect(await process.kill('SIGTERM')).toBe(0);
  await shows(page.locator('.banner'), /connection is lost/);

  const restarted = await runCommand(folder);
  await shows(restarted.page.getByRole('row', { name: 'reminder:42' }), /Every 300 milliseconds/);
  await eventually(() => expect(restarted.process.stdout).toContain('reminder:42 got {"customer":42}'));
});

test('markup in a name, data or an error is shown as text in every view', async () => {
  const { scheduler, clock } = virtualScheduler();
  await scheduler.add(MARKUP, () => fail(new Error(MARKUP)), every('1h'), { data: MARKUP }).start();
  await clock.advance('1h');
  const { page } = await openScheduler(scheduler);
  await page.getByRole('link', { name: 'Timeline' }).click();
  await shows(page.locator('.timeline .name'), MARKUP);
  await page.getByRole('link', { name: 'Jobs' }).click();
  await shows(page.locator('tbody th'), MARKUP);
  await page.getByRole('link', { name: MARKUP }).click();
  for (const place of ['h1', 'dl', '.history']) await shows(page.locator(place), MARKUP);
  await button(page, 'Remove').click();
  await shows(page.getByRole('dialog'), MARKUP);
  expect(await page.locator('img').count()).toBe(0);
});

test('the list searches, filters, pages and updates live, with times in a named zone', async () => {
  const { scheduler, clock, record } = virtualScheduler();
  for (let index = 100; index < 160; index++)
    scheduler.add(`job-${index}`, index === 107 ? () => fail() : record, daily);
  await scheduler.start();
  const { page } = await openScheduler(scheduler);
  await shows(page.getByRole('row', { name: 'job-100' }), /10:00:00 CET/);
  await page.getByLabel('Show times in').fill('UTC');
  await shows(page.getByRole('row', { name: 'job-100' }), /09:00:00 UTC/);
  await link(page, 'Next').click();
  await lists(
    page,
    Array.from({ length: 10 }, (_, index) => `job-15${index}`),
  );
  await page.getByLabel('Search').fill('B-123');
  await lists(page, ['job-123']);
  await page.getByLabel('Search').fill('');
  await page.getByLabel('Show', { exact: true }).selectOption('Failing');
  await lists(page, []);
  await clock.advance('9h');
  await lists(page, ['job-107']);
  await scheduler.pause('job-140');
  await page.getByLabel('Show', { exact: true }).selectOption('Paused');
  await lists(page, ['job-140']);
});

test('a job can be paused, run, asked about and removed by keyboard alone', async () => {
  const { scheduler, record, runs } = virtualScheduler();
  await scheduler.add('report', record, daily).start();
  const { page } = await openScheduler(scheduler);
  async function tabTo(locator) {
    await locator.waitFor();
    for (let presses = 0; !(await locator.evaluate((element) => element.matches(':focus'))); presses++) {
      expect(presses).toBeLessThan(30);
      await page.keyboard.press('Tab');
    }
  }
  const press = (locator) => tabTo(locator).then(() => page.keyboard.press('Enter'));

  await press(page.getByRole('link', { name: 'report' }));
  await press(button(page, 'Pause'));
  await shows(page.locator(':focus'), 'Resume');
  await press(button(page, 'Run now'));
  await tabTo(page.getByLabel('Time in Europe/Berlin'));
  await page.keyboard.type('2027-01-02 10:00\n');
  await shows(page.locator('form [role=status]'), 'The job was paused.');
  expect([await stateOf(scheduler, 'report'), runs.length]).toEqual(['paused', 1]);
  await press(button(page, 'Remove'));
  await press(button(page.getByRole('dialog'), 'Remove'));
  await shows(page.locator('main'), 'There are no jobs.');
});

test('at phone width nothing overflows, and a read-only page offers no command', async () => {
  const { scheduler, clock } = virtualScheduler();
  await scheduler
    .define('send', fail)
    .add('x'.repeat(150), () => fail(new Error('y'.repeat(300))), every('1h'))
    .start();
  await clock.advance('2h');
  const { page, dashboard } = await openScheduler(
    scheduler,
    { readOnly: true },
    { viewport: { width: 390, height: 700 }, colorScheme: 'dark' },
  );
  for (const [route, content] of [
    ['', '.jobs'],
    ['timeline', '.timeline'],
    [`job=${'x'.repeat(150)}`, '.history'],
  ]) {
    await page.goto(`${dashboard.url}#${route}`);
    await page.locator(content).waitFor();
    expect(await page.locator('html').evaluate((root) => root.scrollWidth)).toBe(390);
    expect((await link(page, 'Timeline').boundingBox()).height).toBeLessThan(40);
    expect(await page.getByRole('button').allInnerTexts()).toEqual(content === '.history' ? ['Explain'] : []);
  }
});
