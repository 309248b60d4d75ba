import { CronJob, CronTime } from 'cron';

export default (timeZone) => ({
  finder(expression) {
    const time = new CronTime(expression, timeZone);
    return (date) => time.getNextDateFrom(date, timeZone);
  },
  // The threshold lets it run a late slot where it would otherwise skip and log it.
  start: (cronTime, onTick) => CronJob.from({ cronTime, onTick, timeZone, start: true, threshold: 60_000 }),
  stop: (job) => job.stop(),
});
