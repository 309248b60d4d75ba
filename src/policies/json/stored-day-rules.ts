import { needsDayRule } from '../../calendar/cron-text.js';
import { isRecord } from '../../errors/checks.js';

function upgrade(data: unknown): unknown {
  if (Array.isArray(data)) return data.map(upgrade);
  // The options of a custom policy are its author's, whatever they look like.
  if (!isRecord(data) || 'custom' in data) return data;
  if (typeof data.cron !== 'string')
    return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, upgrade(value)]));
  if (data.dayRule !== undefined || !needsDayRule(data.cron)) return data;
  // Stored policies are compared as text, so the keys go in the order that `toJSON` writes them.
  const { dialect, ...rest } = data;
  return { ...rest, dayRule: 'or', ...(dialect !== undefined && { dialect }) };
}

/**
 * A stored policy as `toJSON` would write it now. Cron text that was stored before it needed a `dayRule` meant `'or'`,
 * and gains that, at any depth. The argument is left as it is, and a second pass changes nothing.
 */
export function withStoredDayRules<Data>(data: Data): Data {
  return upgrade(data) as Data;
}
