// The calendar files that settings name, and the warning for holidays that have run out.
import { readFileSync, statSync } from 'node:fs';
import { InvalidArgumentError } from '../errors/errors.js';
import { formatPath, type Path } from '../errors/path.js';
import { messageOf, show } from '../errors/show.js';
import type { Files } from '../policies/json/data-node.js';
import { MAX_CALENDAR_LENGTH } from '../policies/schedules/rrule.js';
import { systemClock } from '../time/clock.js';
import { formatDay } from '../time/dates.js';
import { DAY } from '../time/units.js';
import type { Problems } from './problems.js';
import { pathIn } from './variables.js';

// A line may be folded in the middle of a character, so lines are joined before the bytes are decoded.
const FOLD = /\r?\n[ \t]/g;

function readCalendarFile(file: string): string {
  try {
    const stats = statSync(file);
    if (!stats.isFile()) throw new Error('It is not a file.');
    if (stats.size === 0) throw new Error('It is empty.');
    if (stats.size > MAX_CALENDAR_LENGTH) throw new Error('It is larger than the limit of 1 MB.');
    const unfolded = Buffer.from(readFileSync(file, 'latin1').replace(FOLD, ''), 'latin1');
    return new TextDecoder('utf-8', { fatal: true }).decode(unfolded);
  } catch (cause) {
    throw new InvalidArgumentError(`The calendar ${show(file)} cannot be read: ${messageOf(cause)}`, { cause });
  }
}

/** @param path - Of the job or group whose policy is being read. */
export function filesFor(folder: string, path: Path, problems: Problems): Files {
  return {
    read: (written) => readCalendarFile(pathIn(folder, written)),
    holidaysEnd(inner, lastDay) {
      if ((lastDay + 1) * DAY > systemClock.now()) return;
      const place = [...path, ...inner];
      const message = `The listed holidays have run out: the last was on ${formatDay(lastDay)}. Add the coming ones.`;
      problems.warn(problems.lineOf(place), `${formatPath(place)}: ${message}`);
    },
  };
}
