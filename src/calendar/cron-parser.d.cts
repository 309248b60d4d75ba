import type { CronExpression } from 'cron-parser';

export function parse(expression: string): CronExpression;
