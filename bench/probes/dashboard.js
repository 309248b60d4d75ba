import { setTimeout } from 'node:timers/promises';
import { at, cron, Scheduler } from 'tickwright';
import { serveDashboard } from 'tickwright/dashboard';
import { launchBrowser } from '../../test/support/servers.mjs';
import { withStore } from './stores.js';
import { input, report } from './support.js';

const JOBS = input.jobs ?? 1_000_000;
const ROWS = 'tbody tr:nth-child(50)';
const TOTAL = '.total[aria-busy=false]';
const FIRST_SCREEN = [ROWS, '.counts', '.causes'];
/** Each view's place in the URL, and what must be drawn. */
const VIEWS = {
  Jobs: ['', FIRST_SCREEN],
  'Jobs, filtered': ['handler=work&show=failing', [ROWS, TOTAL]],
  'Jobs, by cause': [`cause=${encodeURIComponent('connect ECONNREFUSED for job-…')}`, [ROWS, TOTAL]],
  'One job': ['job=job-5', ['.history']],
  Runs: ['runs', [ROWS]],
  'Runs, filtered': ['runs&handler=work&outcome=problems&last=1h', [ROWS]],
  Handlers: ['handlers', ['.handler']],
  Timeline: ['timeline', ['.totals']],
};
/** What is filled in after a view has opened. */
const DETAILS = {
  'The total of all jobs': ['', [TOTAL]],
  "The timeline's plans for 10,000 jobs": ['timeline', ['.busiest']],
  'A search that only the last name matches': [`search=b-${JOBS - 1}`, ['tbody tr']],
};

/* global document, requestAnimationFrame */
/** It runs in the page. Playwright's own wait looks only twice a second after the first few tries. */
async function untilDrawn(selectors) {
  const frame = () => new Promise(requestAnimationFrame);
  while (!selectors.every((selector) => document.querySelector(selector))) await frame();
  await frame().then(frame);
}

/** From asking for the page in a new tab until the elements are drawn: the slowest of the rounds. */
async function timeToShow(browser, url, selectors, rounds = 5) {
  const times = [];
  for (let round = 0; round < rounds; round++) {
    const page = await browser.newPage();
    const began = performance.now();
    await page.goto(url);
    await page.evaluate(untilDrawn, selectors);
    times.push(performance.now() - began);
    await page.close();
  }
  return Math.max(...times);
}

async function measure(browser, backend) {
  const scheduler = new Scheduler({ backend, retention: '7d', logger: { warn() {}, error() {} } });
  scheduler.define('work', ({ name }) => {
    if (name.endsWith('999')) throw new Error(`connect ECONNREFUSED for ${name}`);
  });
  const store = async (from, until, optionsAt) => {
    for (; from < until; from += 10_000) {
      const job = (_, offset) => ({ name: `job-${from + offset}`, handler: 'work', ...optionsAt(from + offset) });
      await scheduler.createMany(Array.from({ length: 10_000 }, job));
    }
  };
  let runs = 0;
  scheduler.on('afterRun', () => runs++);
  // One in five of the recurring jobs comes round in every column of the timeline.
  const hour = (index) => (index % 5 ? index % 24 : '*');
  const minute = (index) => (index % 5 ? index % 60 : `${index % 9}-59/10`);
  await store(0, 10_000, (index) => ({
    policy: cron(`${index % 59} ${minute(index)} ${hour(index)} * * *`),
    runOnStart: true,
  }));
  await store(10_000, JOBS, () => ({ policy: at(Date.now() + 1000) }));
  await scheduler.start();
  while (runs < JOBS) await setTimeout(200);
  const { url, close } = await serveDashboard(scheduler);
  const timesOf = async (views) => {
    const times = {};
    for (const [view, [place, selectors]] of Object.entries(views))
      times[view] = await timeToShow(browser, `${url}#${place}`, selectors);
    return times;
  };
  // This one also pays for a cold browser, and for what the burst has left in a server's indexes.
  const first = await timeToShow(browser, url, FIRST_SCREEN, 1);
  const views = await timesOf(VIEWS);
  const others = { 'Jobs, the first time after the burst': first, ...(await timesOf(DETAILS)) };
  await close().then(() => scheduler.stop());
  return { views, others };
}

const browser = await launchBrowser();
report(await withStore(input.store, ({ backend }) => measure(browser, backend)).finally(() => browser.close()));
