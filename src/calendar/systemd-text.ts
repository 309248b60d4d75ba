// The parts of systemd's OnCalendar= text, told apart by their look. The dashboard's page uses it too, so it imports nothing.

export interface SystemdParts {
  readonly weekdays?: string;
  readonly date?: string;
  readonly time?: string;
  readonly zoneName?: string;
}

const WORDS: readonly (readonly [RegExp, string])[] = [
  [/^minutely\b/i, '*:*'],
  [/^hourly\b/i, '*:0'],
  [/^daily\b/i, '0:0'],
  [/^weekly\b/i, 'Mon'],
  [/^monthly\b/i, '*-1'],
  [/^quarterly\b/i, '1/3-1'],
  [/^(?:semi|bi)-?annually\b/i, '1/6-1'],
  [/^(?:yearly|annually)\b/i, '1-1'],
];
const WEEKDAYS = /^(?:(?:mon|tue|wed|thu|fri|sat|sun)(?:day|sday|nesday|rsday|urday)?(?:\.\.|[-,]|$))+$/i;
const DATE = /^[\d*.,/]+[-~][-~\d*.,/]+$/;
const TIME = /^[\d*.,/]+:[:\d*.,/]+$/;
const ZONE = /^[a-z][\w+\-/]*$/i;

/** Null if the text does not have that form. */
export function splitSystemd(text: string): SystemdParts | null {
  const body = WORDS.reduce(
    (rest, [word, meaning]) => rest.replace(word, meaning),
    text.replace(/^OnCalendar\s*=\s*/i, ''),
  );
  const words = body.split(/\s+/);
  const [weekdays, date, time, zoneName] = [WEEKDAYS, DATE, TIME, ZONE].map((look) =>
    look.test(words[0] ?? '') ? words.shift() : undefined,
  );
  return words.length === 0 && (weekdays ?? date ?? time) ? { weekdays, date, time, zoneName } : null;
}
