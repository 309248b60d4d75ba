import { join } from 'node:path';
import { at, cron, daily, jitter, TimerTriggerPolicy } from 'tickwright';
import { sqlite } from 'tickwright/sqlite';
import { describe, expect, test, vi } from 'vitest';
import { scratchFolder } from '../support/processes.js';
import { virtualScheduler } from '../support/schedulers.js';
import { DAY, HOUR, iso, MINUTE, START, UTC } from '../support/time.js';

describe.each([
  ['in memory', () => undefined],
  ['on SQLite', () => sqlite(join(scratchFolder(), 'jobs.db'))],
])('%s', (_, newBackend) => {
  const slotsOf = (runs) => runs.map(({ name, scheduledTime }) => `${name} ${iso(scheduledTime)}`).sort();

  test('after one start with the clock a year ahead, a start with the right time plans from now', async () => {
    const { scheduler, clock, record, runs } = virtualScheduler({ backend: newBackend() });
    await scheduler
      .add('daily', record, daily('9:00', UTC))
      .add('timer', record, new TimerTriggerPolicy('20h'))
      .flush();
    await scheduler.stop();
    clock.jump(365 * DAY);
    await scheduler.add('once', record, at(START + 5 * HOUR)).start();
    await clock.advance(0);
    await scheduler.stop();
    clock.jump(-365 * DAY);
    runs.length = 0;
    await scheduler.start();
    await clock.advance('1d');
    expect(slotsOf(runs)).toEqual(['daily 2027-01-01T09:00Z', 'once 2027-01-01T05:00Z', 'timer 2027-01-01T20:00Z']);
  });

  test('no slot repeats when the clock goes back after a reschedule', async () => {
    const { scheduler, clock, record, runs } = virtualScheduler({ backend: newBackend() });
    await scheduler.add('job', record, daily('9:00', UTC)).start();
    await clock.advance('9h30s');
    await scheduler.reschedule('job', cron('0 9,21 * * *', UTC));
    clock.jump(-2 * MINUTE);
    await clock.advance('13h');
    expect(slotsOf(runs)).toEqual(['job 2027-01-01T09:00Z', 'job 2027-01-01T21:00Z']);
  });

  test('a slot that is waiting out its jitter survives a small step back', async () => {
    vi.spyOn(Math, 'random').mockReturnValue(0.9);
    const { scheduler, clock, record, runs } = virtualScheduler({ backend: newBackend() });
    await scheduler.add('job', record, jitter(daily('9:00', UTC), '30m')).start();
    await clock.advance('9h10m');
    clock.jump(-1000);
    await clock.advance('1h');
    expect(slotsOf(runs)).toEqual(['job 2027-01-01T09:27Z']);
  });

  test('a timer keeps its pace when an edit is the first to see the clock set back', async () => {
    const { scheduler, clock, record, runs } = virtualScheduler({ backend: newBackend() });
    await scheduler.add('timer', record, new TimerTriggerPolicy('1h')).add('other', record, null).start();
    await clock.advance('50m');
    clock.jump(-HOUR);
    await scheduler.pause('other');
    await clock.advance('9m');
    expect(runs).toHaveLength(0);
    await clock.advance('2m');
    expect(runs).toHaveLength(1);
  });

  test('a higher overlap takes effect during a run', async () => {
    const { scheduler, clock, runs } = virtualScheduler({ backend: newBackend() });
    await scheduler.add('job', (run) => new Promise(() => runs.push(run)), cron('* * * * *', UTC)).start();
    await clock.advance('90s');
    await scheduler.update('job', { overlap: { allow: 3 } });
    await clock.advance('10m');
    expect(runs).toHaveLength(3);
  });

  test('explain speaks in the zone of the schedule or the one given, and says why a run was late', async () => {
    const { scheduler, clock } = virtualScheduler({ backend: newBackend(), concurrency: 1 });
    const nine = daily('9:00', { timeZone: 'Europe/Berlin' });
    await scheduler
      .add('first', () => clock.sleep('10m'), nine)
      .add('second', () => {}, nine)
      .start();
    await clock.advance('9h');
    await scheduler.stop();
    await clock.advance('1d');
    expect((await scheduler.explain('first', '2027-01-02T08:00Z')).reason).toBe('down');
    await scheduler.start();
    await clock.advance('1h');
    const message = async (...args) => (await scheduler.explain(...args)).message;
    expect([
      await message('second', '2027-01-01T08:00Z'),
      await message('first', '2027-01-02T08:00Z', { timeZone: 'Asia/Tokyo' }),
    ]).toEqual([
      'It started at 2027-01-01 09:10 Europe/Berlin and succeeded. It was 10 minutes late, because the process was at its concurrency.',
      'It started at 2027-01-02 18:00 Asia/Tokyo and succeeded. It was 1 hour late, because every process with its code was down, asleep, blocked or unable to use the store.',
    ]);
  });

  test('a graceful stop never counts toward giving a run up', async () => {
    const { scheduler, clock, runs } = virtualScheduler({ backend: newBackend() });
    scheduler.add('job', (run) => new Promise(() => runs.push(run.id)), new TimerTriggerPolicy(0, '1h'));
    for (let round = 0; round < 6; round++) {
      await scheduler.start();
      await clock.advance('1s');
      await scheduler.stop({ timeout: 0 });
    }
    expect(runs).toEqual(Array(6).fill('job@2027-01-01T00:00:00.000Z'));
  });
});

test('a group waits 5 s for a process that has all its members, and then records the others as missed', async () => {
  const path = join(scratchFolder(), 'jobs.db');
  const newer = virtualScheduler({ backend: sqlite(path) });
  newer.scheduler.group('group', daily('9:00', UTC), { revision: 2 }).add('old', newer.record).add('new', newer.record);
  await newer.scheduler.flush();
  const { scheduler, clock, record, runs, missed } = virtualScheduler({ backend: sqlite(path) });
  scheduler.group('group', daily('9:00', UTC)).add('old', record);
  await scheduler.start();
  await scheduler.runNow('group');
  await clock.advance('4s');
  expect(runs).toEqual([]);
  await clock.advance('2s');
  expect([runs, missed]).toMatchObject([[{ name: 'old' }], [{ name: 'new' }]]);
});
