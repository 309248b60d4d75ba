// A day of made-up jobs, played on a virtual clock, to look at in the dashboard. Pass --serve to keep it open.
import { at, businessDays, cron, daily, every, monthly, Scheduler, TimerTriggerPolicy, weekly } from 'tickwright';
import { serveDashboard } from 'tickwright/dashboard';
import { VirtualClock } from 'tickwright/testing';

const timeZone = 'Europe/Berlin';
const clock = new VirtualClock(Date.now() - 50 * 3_600_000);
const scheduler = new Scheduler({ clock, logger: { warn() {}, error() {} } });

/** A handler that takes about this many seconds, and fails every so often. */
function work(seconds, failsEvery = Infinity) {
  let runs = 0;
  return async (run) => {
    run.log(`Working on ${run.name}.`);
    await clock.sleep(seconds * (700 + ((++runs * 37) % 11) * 60));
    if (runs % failsEvery === 0)
      throw new Error('The update failed.', { cause: new Error('The service answered 503.') });
  };
}

const outage = clock.now() + 47 * 3_600_000;
async function remind() {
  await clock.sleep('2s');
  if (clock.now() > outage) throw new Error('connect ECONNREFUSED 192.0.2.25:25');
}

scheduler
  .define('remind', remind, { limit: { concurrency: 5 } })
  .add('backup', work(900), daily('2:00', { timeZone }))
  .add('exchange-rates', work(4, 7), cron('*/30 * * * *', { timeZone }))
  .add('import-orders', work(3200), cron('0 * * * *', { timeZone }))
  .add('invoices', work(60), businessDays(monthly(31, '9:00', { timeZone }), { shift: 'previous' }))
  .add('newsletter', work(30), weekly('Tuesday', '8:30', { timeZone }))
  .add('reindex', work(300, 1), daily('2:00', { timeZone }), { expectSuccessWithin: '25h' })
  .add('search-ping', work(1, 1), every('12h'), { retry: { attempts: 3, delay: '3h' } })
  .add('sitemap', work(20), new TimerTriggerPolicy('3h'));
scheduler.group('housekeeping', every('6h')).add('logs', work(8)).add('tmp', work(2));
await scheduler.createMany(
  Array.from({ length: 600 }, (_, order) => ({
    name: `remind:${1000 + order}`,
    handler: 'remind',
    tenant: `shop-${order % 4}`,
    policy: at(clock.now() + (order + 1) * 330_000),
  })),
);
await scheduler.start();
await scheduler.pause('newsletter');
await clock.advance('50h');

const { url, close } = await serveDashboard(scheduler);
console.log(`The dashboard is at ${url}`);
if (!process.argv.includes('--serve')) await close();

// Prints:
// The dashboard is at http://127.0.0.1:…/?token=…
