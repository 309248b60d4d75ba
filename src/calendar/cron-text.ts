// What can be told from cron text without parsing its fields. The dashboard's page uses it too, so it imports nothing.

export const ZONE_PREFIX = /^(?:CRON_)?TZ\s*=\s*(\S*)\s*/i;
export const AWS_CRON = /^cron\s*\((.*)\)$/is;

/** Jenkins's `H`, at the start of a term. No name of a day or month starts with that letter. */
export const HASHED_TERM = /(?:^|[\s,])H(?![A-Z])/i;

export function restrictsDays(field: string): boolean {
  return field !== '*' && field !== '?';
}

/**
 * Whether systems disagree on how this text's two day fields combine. Spring and Azure, which write seconds, need both
 * to match. So does Jenkins, and so does Vixie cron when either starts with `*`. AWS refuses to restrict both. The
 * others need only one.
 */
export function needsDayRule(expression: string, dialect?: string): boolean {
  const text = expression.trim().replace(ZONE_PREFIX, '');
  const aws = AWS_CRON.exec(text)?.[1];
  const fields = (aws ?? text).trim().split(/\s+/);
  const hasSeconds = fields.length > 5 && aws === undefined && dialect !== 'aws';
  const [monthDay = '*', , weekday = '*'] = fields.slice(hasSeconds ? 3 : 2);
  if (!restrictsDays(monthDay) || !restrictsDays(weekday)) return false;
  return fields.length > 5 || monthDay.startsWith('*') || weekday.startsWith('*') || HASHED_TERM.test(text);
}
