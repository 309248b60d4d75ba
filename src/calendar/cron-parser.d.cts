import type { CronExpression, CronExpressionOptions } from 'cron-parser';

export function parse(expression: string, options?: CronExpressionOptions): CronExpression;
