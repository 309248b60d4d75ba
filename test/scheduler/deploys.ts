// What must hold on every durable store while two versions of an application come and go.
import { at, cron, every } from 'tickwright';
import { expect, test } from 'vitest';
import { fail } from '../support/errors.js';
import { eventually } from '../support/processes.js';
import { gate, outcomesOf } from '../support/schedulers.js';
import { UTC } from '../support/time.js';
import { atOnce, becomes, dispatchedFor, isPast, never, reaches, TICK } from './real-time.js';

/** @param processes - Gives a function that makes schedulers on one store. */
export function deployConformance(processes) {
  test('a job that is renamed while it waits under a limit holds up no other', async () => {
    const newProcess = processes();
    const [before, after] = [newProcess(), newProcess()];
    const limit = { key: 'database' };
    const holder = gate();
    await before.scheduler.add('holder', holder.handler, atOnce, { limit }).start();
    await reaches(holder.entered, 1);
    before.scheduler.add('old name', fail, atOnce, { limit });
    await becomes(before.scheduler, 'old name', 'running');
    const stopping = before.scheduler.stop();
    holder.open();
    await stopping;

    for (const name of ['holder', 'new name', 'other']) after.scheduler.add(name, after.record, atOnce, { limit });
    await after.scheduler.start();
    await reaches(after.runs, 2);
    expect(after.runs.map(({ name }) => name).sort()).toEqual(['new name', 'other']);
    expect((await after.scheduler.health()).problems).toMatchObject([{ name: 'old name', kind: 'noHandler' }]);
  });

  test("when an old process has restarted during a deploy and then left, the new code's jobs are stored", async () => {
    const newProcess = processes();
    const [nine, ten] = [9, 10].map((hour) => cron(`0 0 ${hour} 1 1 * 2999`, UTC));
    async function startVersion(policy, members) {
      const { scheduler } = newProcess();
      const group = scheduler.add('report', fail, policy).group('nightly', never);
      for (const member of members) group.add(member, fail);
      await scheduler.start();
      return scheduler;
    }
    const current = await startVersion(ten, ['backup', 'vacuum']);
    const old = await startVersion(nine, ['backup']);
    expect((await current.get('report')).policy).toEqual(nine.toJSON());
    await old.stop();

    await eventually(async () => {
      expect((await current.get('report')).policy).toEqual(ten.toJSON());
      expect((await current.get('nightly')).members).toEqual(['backup', 'vacuum']);
    });
  });

  test.each(['once', 'all'])(
    "a monthly slot that fell due with no worker up still runs after its zone is edited, under missed: '%s'",
    async (missed) => {
      const newProcess = processes();
      const { scheduler: manager } = newProcess();
      await manager.flush();
      const slot = new Date(Math.ceil(manager.now() / 1000) * 1000 + 1000);
      const fields = [slot.getUTCSeconds(), slot.getUTCMinutes(), slot.getUTCHours(), slot.getUTCDate()];
      const monthly = (timeZone) => cron(`${fields.join(' ')} * *`, { timeZone });
      await manager.create('invoice', { handler: 'bill', policy: monthly('UTC'), missed });
      await isPast(manager, slot);
      await manager.reschedule('invoice', monthly('Asia/Tokyo'));

      const { scheduler, record, runs } = newProcess();
      await scheduler.define('bill', record).start();
      await eventually(async () => expect(await outcomesOf(scheduler, 'invoice')).toEqual(['succeeded']));
      expect(runs).toMatchObject([{ scheduledTime: slot }]);
      expect((await scheduler.get('invoice')).nextTriggerTime).toEqual(
        new Date(monthly('Asia/Tokyo').nextAfter(+slot)),
      );
    },
  );

  test('a member that is removed during its run, and added again by a starting process, runs once', async () => {
    const newProcess = processes();
    const [first, second] = [newProcess(), newProcess()];
    const member = gate();
    first.scheduler.group('group', atOnce).add('member', member.handler).add('last', first.record);
    await first.scheduler.start();
    await reaches(member.entered, 1);
    await second.scheduler.remove('member');
    second.scheduler.group('group', atOnce).add('member', member.handler).add('last', first.record);
    await second.scheduler.start();
    member.open();

    await eventually(async () => expect(await outcomesOf(first.scheduler, 'group')).toEqual(['succeeded']));
    expect(member.entered, 'the runs of the member').toHaveLength(1);
    expect(first.runs, 'the runs of the member after it').toHaveLength(1);
  });

  test('when another process pauses a job that waits to retry, its error method and event fire', async () => {
    const newProcess = processes();
    const [{ scheduler, errors }, { scheduler: manager }] = [newProcess(), newProcess()];
    const causes = [];
    const job = {
      execute: () => Promise.reject(new Error('The mail server is down.')),
      error: (cause) => causes.push(cause),
    };
    await scheduler.add('job', job, atOnce, { retry: { attempts: 3, delay: '1h' } }).start();
    await eventually(async () => expect((await manager.get('job')).retry).not.toBeNull());
    await manager.pause('job');

    await Promise.all([reaches(causes, 1), reaches(errors, 1)]);
    await dispatchedFor(scheduler, TICK);
    expect(causes).toMatchObject([{ message: 'The mail server is down.' }]);
    expect(errors).toMatchObject([{ message: 'The mail server is down.' }]);
  });

  test("a deploy changes a handler's defaults for the jobs that are already stored", async () => {
    const newProcess = processes();
    const { scheduler: old } = newProcess();
    await old.define('send', fail, { retry: { attempts: 1 } }).flush();
    await old.create('job', { handler: 'send', policy: at(old.now()) });

    const { scheduler } = newProcess();
    await scheduler.define('send', () => fail(), { retry: { attempts: 3, delay: 1 } }).start();
    await becomes(scheduler, 'job', 'finished');
    expect(await scheduler.history('job')).toMatchObject([{ outcome: 'failed', attempts: 3 }]);
  });

  test("a deploy that drops a handler's limit frees the runs that wait under it", async () => {
    const newProcess = processes();
    const [old, current] = [newProcess(), newProcess()];
    await old.scheduler.define('send', old.record, { limit: { rate: { max: 1, per: '1h' } } }).start();
    await old.scheduler.createMany(
      [...'abc'].map((name) => ({ name, handler: 'send', policy: every(1), maxCount: 1 })),
    );
    await reaches(old.runs, 1);
    await becomes(old.scheduler, 'c', 'running');
    await old.scheduler.stop();

    await current.scheduler.define('send', current.record).start();
    await reaches(current.runs, 2);
  });
}
