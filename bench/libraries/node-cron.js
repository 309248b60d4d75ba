import { createTask, schedule } from 'node-cron';

export default (timezone) => ({
  // It has no public way to ask from a given time, so it is asked from now.
  finder(expression) {
    const task = createTask(expression, () => {}, { timezone });
    return () => task.getNextRuns(1)[0];
  },
  start: (expression, callback) => schedule(expression, callback, { timezone, suppressMissedWarning: true }),
  stop: (task) => task.destroy(),
});
