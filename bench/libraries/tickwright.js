import { cron, Task, TimerTriggerPolicy } from 'tickwright';

export default (timeZone, variant) => ({
  finder(expression) {
    const schedule = cron(expression, { timeZone });
    return variant === 'calcNextTime'
      ? (date) => schedule.calcNextTime(0, date)
      : (_, time) => schedule.nextAfter(time);
  },
  start: (expression, callback) =>
    new Task(
      callback,
      variant === 'interval' ? new TimerTriggerPolicy(3_600_000) : cron(expression, { timeZone }),
    ).startup(),
  stop: (task) => task.dispose(),
});
