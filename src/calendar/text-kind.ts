// The dashboard's page uses this too, so it imports only what the page can.
import { ZONE_PREFIX } from './cron-text.js';

export type TextKind = 'rrule' | 'interval' | 'awsAt' | 'date' | 'calendar' | 'cron';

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

/** Which syntax the text of a schedule is written in, judged by its look alone. */
export function kindOfText(given: string): { kind: TextKind; argument: string } {
  const text = given.trim();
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
  return ZONE_PREFIX.test(text.trim()) || /\bX-WR-TIMEZONE:|\bDTSTART\S*(?:TZID=|\dZ)/i.test(text);
}
