import { parseCronExpression } from 'cron-schedule';
import { TimerBasedCronScheduler } from 'cron-schedule/schedulers/timer-based.js';

// It knows only the host's zone. Its other scheduler polls, and takes quadratic time to add jobs.
export default () => ({
  finder(expression) {
    const parsed = parseCronExpression(expression);
    return (date) => parsed.getNextDate(date);
  },
  start: (expression, callback) => TimerBasedCronScheduler.setInterval(parseCronExpression(expression), callback),
  stop: (handle) => TimerBasedCronScheduler.clearTimeoutOrInterval(handle),
});
