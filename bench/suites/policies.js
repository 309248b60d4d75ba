import { atMost, medians } from '../harness.js';

const HOPELESS = [
  { intersection: [{ cron: '0/2 * * * * *' }, { cron: '1/2 * * * * *' }] },
  { intersection: [{ daily: '9:00' }, { daily: '9:10', timeZone: 'Europe/Berlin' }] },
  { intersection: [{ cron: '0 0 29 2 *' }, { cron: '0 0 1 3 *' }] },
  { intersection: [{ businessDays: { hourly: 0 } }, { hourly: 30 }] },
  { except: [{ cron: '* * * * * *' }, { cron: '* * * * * *' }] },
  { except: [{ every: '1m' }, { union: [{ every: '2m' }, { cron: '1/2 * * * *' }] }] },
  { except: [{ calendarInterval: { days: 1 }, from: '2027-01-01T00:00Z' }, { hourly: 0 }] },
];

export default async function () {
  const { year } = await medians('policies', { year: { policy: { hourly: 0 }, simulate: true } }, 5);
  const searches = await medians('policies', { ...HOPELESS.map((policy) => ({ policy })) }, 3);
  return [
    atMost('ms to simulate a year of an hourly job', year.milliseconds, 1000),
    atMost(
      `ms to give up a hopeless search, slowest of ${HOPELESS.length}`,
      Math.max(...Object.values(searches).map((row) => row.milliseconds)),
      100,
    ),
  ];
}
