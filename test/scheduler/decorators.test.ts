import { expect, test } from 'vitest';
import { runModule } from '../support/processes.js';
import { compile } from '../support/typescript.js';

const SOURCE = `
  import { every, type JobRun, scheduled, Scheduler } from 'tickwright';
  import { VirtualClock } from 'tickwright/testing';

  const log: string[] = [];
  class Base {
    label = 'base';
    @scheduled('0 1 * * *', { timeZone: 'UTC' })
    inherited() { log.push('inherited by ' + this.label); }
    @scheduled(every('1m'))
    redecorated() {}
  }
  class Cleaner extends Base {
    override label = 'cleaner';
    @scheduled(every('2h'), { name: 'sweep', data: 7 })
    @scheduled(every('150m'))
    async sweep(run: JobRun<number>) { log.push(run.name + ' ' + run.data); }
    @scheduled(every('170m'))
    override redecorated() { log.push('redecorated'); }
    @scheduled(every('175m'))
    static tidy() { log.push('static on ' + this.name); }
  }

  const clock = new VirtualClock(0);
  const scheduler = new Scheduler({ clock }).attach(new Cleaner()).attach(Cleaner);
  for (const bad of [new Cleaner(), {}]) {
    try { scheduler.attach(bad); } catch (error) { log.push((error as { code: string }).code); }
  }
  await scheduler.start();
  await clock.advance('3h');
  console.log(JSON.stringify([(await scheduler.list()).jobs.map(({ name }) => name), log]));`;

test.each([false, true])(
  '@scheduled compiles and works with experimentalDecorators %s',
  async (experimentalDecorators) => {
    const { errors, outputs } = compile({ 'decorated.ts': SOURCE }, { experimentalDecorators });
    expect(errors).toBe('');
    const { stdout, stderr } = await runModule(outputs[0]);
    expect(stderr).toBe('');
    expect(JSON.parse(stdout)).toEqual([
      ['Cleaner.inherited', 'Cleaner.redecorated', 'Cleaner.sweep', 'Cleaner.tidy', 'sweep'],
      [
        'ERR_DUPLICATE_JOB',
        'ERR_INVALID_ARGUMENT',
        'inherited by cleaner',
        'sweep 7',
        'Cleaner.sweep undefined',
        'redecorated',
        'static on Cleaner',
      ],
    ]);
  },
);
