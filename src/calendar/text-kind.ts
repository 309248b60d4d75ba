// The dashboard's page uses this too, so it imports only what the page can.
import { ZONE_PREFIX } from './cron-text.js';
import { splitSystemd } from './systemd-text.js';

export type TextKind = 'rrule' | 'interval' | 'awsAt' | 'date' | 'calendar' | 'systemd' | 'cron';

// The first that matches decides. Its group, if it has one, is the part of the text that is read.
const KINDS: readonly (readonly [TextKind, RegExp])[] = [
  ['rrule', /\bFREQ\s*=|^(?:BEGIN|DTSTART|RRULE|RDATE|EXDATE)[:;]/i],
  ['interval', /^rate\s*\((.*)\)$/is],
  ['interval', /^@every\b(.*)$/is],
  ['awsAt', /^at\s*\((.*)\)$/is],
  ['date', /^\d{4}-\d\d-\d\d(?:$|[T\s]+\d)/i],
  // A crontab line may have a `;` in its command.
  ['calendar', /^(?!@|(?:[^\s;]+\s+){5}[^\s;]).*;/s],
];

// systemd would read these too. One is a date, and the other, such as 9-17, is more likely a part of something else.
const ONLY_DIGITS = /^(?:\d{4}-\d\d-\d\d(?:\s+[\d:]+(?:\.\d+)?)?|[\d-]+)$/;

/** Which syntax the text of a schedule is written in, judged by its look alone. */
export function kindOfText(given: string): { kind: TextKind; argument: string } {
  const text = given.trim();
  if (!ONLY_DIGITS.test(text) && splitSystemd(text)) return { kind: 'systemd', argument: text };
  for (const [kind, look] of KINDS) {
    const match = look.exec(text);
    if (match) return { kind, argument: (match[1] ?? text).trim() };
  }
  return { kind: 'cron', argument: text };
}

/** Such text is in UTC unless it is given a zone of its own. */
export function isAwsText(text: string): boolean {
  return /^\s*(?:cron|at)\s*\(/i.test(text);
}

export function hasOwnZone(text: string): boolean {
  if (ZONE_PREFIX.test(text.trim()) || splitSystemd(text.trim())?.zoneName !== undefined) return true;
  return /\bX-WR-TIMEZONE:|\bDTSTART\S{0,200}(?:TZID=|\dZ)/i.test(text);
}
