import { at, cron, Scheduler } from 'tickwright';
import { serveDashboard } from 'tickwright/dashboard';
import { launchBrowser } from '../../test/support/servers.mjs';
import { withStore } from './stores.js';
import { input, report } from './support.js';

const FIRST_SCREEN = ['tbody tr:nth-child(50)', '.counts'];

/* global document, requestAnimationFrame */
/** It runs in the page. Playwright's own wait looks only twice a second after the first few tries. */
async function untilDrawn(selectors) {
  const frame = () => new Promise(requestAnimationFrame);
  while (!selectors.every((selector) => document.querySelector(selector))) await frame();
  await frame().then(frame);
}

/** From asking for the page in a new tab until the elements are drawn: the slowest of five times. */
async function timeToShow(browser, url, selectors) {
  const times = [];
  for (let round = 0; round < 5; round++) {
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
  const scheduler = new Scheduler({ backend }).define('work', () => {});
  const store = async (from, until, optionsAt) => {
    for (; from < until; from += 10_000) {
      const job = (_, offset) => ({ name: `job-${from + offset}`, handler: 'work', ...optionsAt(from + offset) });
      await scheduler.createMany(Array.from({ length: 10_000 }, job));
    }
  };
  // Each has a run on record, and one in five comes round in every column of the timeline.
  let runs = 0;
  const haveRun = new Promise((resolve) => scheduler.on('afterRun', () => ++runs === 10_000 && resolve()));
  const hour = (index) => (index % 5 ? index % 24 : '*');
  const minute = (index) => (index % 5 ? index % 60 : `${index % 9}-59/10`);
  await store(0, 10_000, (index) => ({
    policy: cron(`${index % 59} ${minute(index)} ${hour(index)} * * *`),
    runOnStart: true,
  }));
  await scheduler.start();
  await haveRun;
  const { url, close } = await serveDashboard(scheduler);
  const times = [
    await timeToShow(browser, url, FIRST_SCREEN),
    await timeToShow(browser, `${url}#timeline`, ['.totals']),
  ];
  await store(10_000, 1_000_000, (index) => ({ policy: at(Date.now() + 30 * 86_400_000 + index) }));
  times.push(await timeToShow(browser, url, FIRST_SCREEN));
  await close().then(() => scheduler.stop());
  return times;
}

const browser = await launchBrowser();
report(await withStore(input.store, ({ backend }) => measure(browser, backend)).finally(() => browser.close()));
