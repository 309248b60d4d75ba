import { CronExpressionParser } from 'cron-parser';

export default (tz) => ({
  finder(expression) {
    const parsed = CronExpressionParser.parse(expression, { tz });
    return (date) => {
      parsed.reset(date);
      return parsed.next();
    };
  },
});
