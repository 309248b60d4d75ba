// What people type in a form, which no syntax reads as they mean it.
import { InvalidExpressionError } from '../errors/errors.js';
import { show } from '../errors/show.js';

const EXAMPLES = 'Write a schedule such as "Mon..Fri 09:30", "0 9 * * *", "@every 2h" or "2027-03-05 09:00".';

const PROBLEMS: readonly (readonly [RegExp, string])[] = [
  // systemd would take the middle for a list of minutes, and the end for the seconds.
  [
    /(?:^|\s)\d\d?:\d\d(?:,|\.\.)\d\d?:\d\d(?:$|\s)/,
    'it looks like several times of day. List the hours, as in "9,17:00" or "9..17:00".',
  ],
  [/\d\s*[ap]\.?m\.?(?:$|\s)/i, 'times are on a 24-hour clock. Write 9 pm as "21:00".'],
  [
    /^$|^(?:daily|weekly|weekdays?|weekends?|every day)\s+(?:at\s+)?\d|^[a-z]{3,9}(?:,\s|\s?–\s?)[a-z]{3}|^\d\d?[/.]\d\d?[/.]\d{4}/i,
    `it is in no known syntax. ${EXAMPLES}`,
  ],
];

export function refuseEverydayText(text: string): void {
  const [, problem] = PROBLEMS.find(([look]) => look.test(text)) ?? [];
  if (problem !== undefined) throw new InvalidExpressionError(`Invalid expression ${show(text)}: ${problem}`);
}
