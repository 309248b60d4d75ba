import { SimpleIntervalJob, Task, ToadScheduler } from 'toad-scheduler';

// An hourly interval: it leaves calendars to croner.
export default () => {
  const scheduler = new ToadScheduler();
  return {
    start(_, callback) {
      const job = new SimpleIntervalJob({ hours: 1 }, new Task('job', callback));
      scheduler.addSimpleIntervalJob(job);
      return job;
    },
    stop: (job) => job.stop(),
  };
};
