// What can be told from cron text without parsing its fields. The dashboard's page uses it too, so it imports nothing.

export const ZONE_PREFIX = /^(?:CRON_)?TZ\s*=\s*(\S*)\s*/i;

export function restrictsDays(field: string): boolean {
  return field !== '*' && field !== '?';
}

/**
 * Whether systems disagree on how this text's two day fields combine. Spring and Azure, which write seconds, need both
 * to match. So does Vixie cron when either starts with `*`. The others need only one.
 */
export function needsDayRule(expression: string): boolean {
  const fields = expression.trim().replace(ZONE_PREFIX, '').split(/\s+/);
  const hasSeconds = fields.length > 5;
  const [monthDay = '*', , weekday = '*'] = fields.slice(hasSeconds ? 3 : 2);
  if (!restrictsDays(monthDay) || !restrictsDays(weekday)) return false;
  return hasSeconds || monthDay.startsWith('*') || weekday.startsWith('*');
}
