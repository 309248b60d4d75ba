import { Cron } from 'croner';

export default (timezone) => ({
  finder(expression) {
    const job = new Cron(expression, { timezone });
    return (date) => job.nextRun(date);
  },
  start: (expression, callback) => new Cron(expression, { timezone }, callback),
  stop: (job) => job.stop(),
});
