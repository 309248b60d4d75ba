import { SimpleIntervalJob, Task, ToadScheduler } from 'toad-scheduler';

// An hourly interval: it leaves calendars to croner.
export default () => {
  const scheduler = new ToadScheduler();
  let added = 0;
  return {
    start(_, callback) {
      const job = new SimpleIntervalJob({ hours: 1 }, new Task('job', callback), { id: String(added++) });
      scheduler.addSimpleIntervalJob(job);
      return job;
    },
    stop: (job) => scheduler.removeById(job.id),
  };
};
