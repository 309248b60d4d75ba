// The three libraries behind one face, each set up as it runs fastest.
// A job carries one number, and its handler is empty.
import { setTimeout as sleep } from 'node:timers/promises';

async function tickwright(connection, { concurrency = 4000 }) {
  const { Scheduler } = await import('tickwright');
  const { postgres } = await import('tickwright/postgres');
  const scheduler = new Scheduler({ backend: postgres({ connection }), concurrency });
  const jobFor = (index) => ({ handler: 'task', policy: { at: new Date() }, data: { index } });
  await scheduler.flush();
  return {
    add: (index) => scheduler.create(`job-${index}`, jobFor(index)),
    addMany: (indexes) => scheduler.createMany(indexes.map((index) => ({ name: `job-${index}`, ...jobFor(index) }))),
    prepareToAsk: () => scheduler.create('asked', { handler: 'task', policy: null }),
    ask: () => scheduler.runNow('asked'),
    work: (handler) => scheduler.define('task', handler).start(),
    async everyMinute(indexes, onStart) {
      const policy = { cron: '* * * * *', timeZone: 'UTC' };
      await scheduler.createMany(indexes.map((index) => ({ name: `job-${index}`, ...jobFor(index), policy })));
      await scheduler.define('task', ({ scheduledTime }) => onStart(+scheduledTime)).start();
    },
    stop: () => scheduler.stop(),
  };
}

async function graphileWorker(connectionString, { forLatency }) {
  const { Logger, makeWorkerUtils, parseCronItems, run } = await import('graphile-worker');
  const logger = new Logger(() => () => {});
  const utils = await makeWorkerUtils({ connectionString, logger });
  const batching = { localQueue: { size: 500 }, completeJobBatchDelay: 0, failJobBatchDelay: 0 };
  const preset = { worker: { concurrentJobs: 24, maxPoolSize: 25, ...(forLatency ? {} : batching) } };
  await utils.migrate();
  let runner;
  return {
    add: (index) => utils.addJob('task', { index }),
    addMany: (indexes) => utils.addJobs(indexes.map((index) => ({ identifier: 'task', payload: { index } }))),
    ask: () => utils.addJob('task', {}),
    async work(task) {
      runner = await run({ connectionString, logger, preset, noHandleSignals: true, taskList: { task } });
    },
    async everyMinute(indexes, onStart) {
      const parsedCronItems = parseCronItems(
        indexes.map((index) => ({ task: 'task', match: '* * * * *', identifier: `job-${index}`, payload: { index } })),
      );
      const task = ({ _cron }) => onStart(Date.parse(_cron.ts));
      runner = await run({
        connectionString,
        logger,
        preset,
        noHandleSignals: true,
        taskList: { task },
        parsedCronItems,
      });
    },
    stop: () => runner?.stop(),
  };
}

async function pgBoss(connectionString) {
  const { default: PgBoss } = await import('pg-boss');
  const boss = new PgBoss({ connectionString, supervise: false, schedule: false });
  await boss.start();
  await boss.createQueue('task');
  let [loops, isStopped] = [[], false];
  async function loop(handler) {
    while (!isStopped) {
      const jobs = await boss.fetch('task', { batchSize: 500 });
      const ids = jobs.map((job) => (handler(job), job.id));
      await (ids.length > 0 ? boss.complete('task', ids) : sleep(5));
    }
  }
  return {
    add: (index) => boss.send('task', { index }),
    addMany: (indexes) => boss.insert(indexes.map((index) => ({ name: 'task', data: { index } }))),
    work: async (handler) => void (loops = [loop(handler), loop(handler)]),
    stop: () => ((isStopped = true), Promise.all(loops)),
  };
}

export const QUEUES = { tickwright, 'graphile-worker': graphileWorker, 'pg-boss': pgBoss };
