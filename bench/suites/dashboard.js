import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cron, Scheduler } from 'tickwright';
import { bullmq } from 'tickwright/bullmq';
import { serveDashboard } from 'tickwright/dashboard';
import { postgres } from 'tickwright/postgres';
import { sqlite } from 'tickwright/sqlite';
import { launchBrowser, SERVERS } from '../../test/support/servers.mjs';
import { atMost, printTable, quantile } from '../harness.js';

/** From asking for the page in a new tab until the element is drawn: the first time, and the median of five. */
async function timeToShow(browser, url, selector) {
  const times = [];
  for (let round = 0; round < 5; round++) {
    const page = await browser.newPage();
    const began = performance.now();
    await page.goto(url);
    await page.locator(selector).waitFor();
    times.push(performance.now() - began);
    await page.close();
  }
  return [times[0], quantile(times, 0.5)];
}

async function measure(browser, backend) {
  const scheduler = new Scheduler({ backend });
  for (let index = 0; index < 10_000; index++)
    scheduler.add(`job-${index}`, () => {}, cron(`${index % 60} ${index % 24} * * *`));
  await scheduler.flush();
  const { url, close } = await serveDashboard(scheduler);
  const times = [
    ...(await timeToShow(browser, url, 'tbody tr:nth-child(50)')),
    (await timeToShow(browser, `${url}#timeline`, '.totals'))[1],
  ];
  await close().then(() => scheduler.stop());
  return times;
}

export default async function () {
  const browser = await launchBrowser();
  const folder = mkdtempSync(join(tmpdir(), 'tickwright-'));
  try {
    const rows = [
      ['memory', ...(await measure(browser))],
      ['SQLite', ...(await measure(browser, sqlite(join(folder, 'jobs.db'))))],
    ];
    for (const [kind, start] of Object.entries(SERVERS)) {
      const server = await start();
      const backend = (kind === 'Redis' ? bullmq : postgres)({ connection: server.url });
      rows.push([kind, ...(await measure(browser, backend).finally(() => server.destroy()))]);
    }
    printTable(
      'Dashboard with 10,000 jobs',
      ['', 'list, first time, ms', 'list, median, ms', 'timeline, median, ms'],
      rows,
    );
    return [
      atMost(
        'ms to open the list of 10,000 jobs, slowest backend',
        Math.max(...rows.flatMap((row) => row.slice(1, 3))),
        1000,
      ),
    ];
  } finally {
    await browser.close();
    rmSync(folder, { recursive: true });
  }
}
