import { hasOwnZone, kindOfText } from '../calendar/text-kind.js';
import type { Schedule } from '../policies/built-in.js';
import { type ParseOptions, parsePolicy } from '../policies/parse-policy.js';
import { readTypedTime } from '../time/typed-time.js';
import { toZone } from '../time/zone-names.js';

/** A schedule as an operator types it. A zone in the text wins, and an RRULE with no start begins at the last midnight. */
export function readTypedPolicy(text: string, options: ParseOptions, now: number): Schedule {
  const timeZone = hasOwnZone(text) ? undefined : options.timeZone;
  const from =
    kindOfText(text).kind === 'rrule' ? readTypedTime('The start', '00:00', toZone(timeZone), now) : undefined;
  return parsePolicy(text, { from, ...options, timeZone });
}
