import { addMonths } from '#date-fns/addMonths';
import { checkInteger, checkOptions } from '../../errors/checks.js';
import { InvalidArgumentError } from '../../errors/errors.js';
import { formatWall, type Instant } from '../../time/instant.js';
import { type Start, startText, toStart } from '../../time/local-time.js';
import { DAY } from '../../time/units.js';
import { instantOf } from '../../time/wall.js';
import { toZone } from '../../time/zone-names.js';
import type { Zone } from '../../time/zone.js';
import { Schedule } from '../built-in.js';
import type { PolicyData } from '../json/plain-data.js';
import type { ZoneOptions } from './wall-times.js';

/** Exactly one of these, as a whole number. */
export interface CalendarStep {
  days?: number;
  weeks?: number;
  months?: number;
  years?: number;
}

export interface CalendarIntervalOptions extends ZoneOptions {
  /** The first slot. The rest are at its wall time. */
  from: Instant;
}

type Unit = keyof CalendarStep;

const MEAN_DAYS = { days: 1, weeks: 7, months: 30.436875, years: 365.2425 };
const LAST_WALL = Date.UTC(10_000, 0) - 1;

/** date-fns works through a date's local methods. These use UTC, so the host's zone plays no part. */
class WallDate extends Date {
  override getFullYear = this.getUTCFullYear.bind(this);
  override getMonth = this.getUTCMonth.bind(this);
  override getDate = this.getUTCDate.bind(this);
  override setFullYear = this.setUTCFullYear.bind(this);
  override setMonth = this.setUTCMonth.bind(this);
}

class CalendarInterval extends Schedule {
  readonly #unit: Unit;
  readonly #count: number;
  readonly #start: Start;
  readonly #zone: Zone;

  constructor(unit: Unit, count: number, start: Start, zone: Zone) {
    super();
    this.#unit = unit;
    this.#count = count;
    this.#start = start;
    this.#zone = zone;
  }

  get zone(): Zone {
    return this.#zone;
  }

  get timeZone(): string {
    return this.#zone.name;
  }

  find(time: number): number | null {
    if (time < this.#start.time) return this.#start.time;
    // Months stray from their mean by less than this margin, so the guess is never too late.
    const guess = Math.floor(((time - this.#start.time) / DAY - 5) / (MEAN_DAYS[this.#unit] * this.#count));
    for (let steps = Math.max(guess, 1); ; steps++) {
      const wall = this.#wallAfter(steps * this.#count);
      if (!(wall <= LAST_WALL)) return null;
      const slot = wall < time - DAY ? time : instantOf(this.#zone, wall);
      if (slot > time) return slot;
    }
  }

  /** Always counted from the first slot, so the 31st comes back after a short month. */
  #wallAfter(units: number): number {
    const unit = this.#unit;
    if (unit === 'days' || unit === 'weeks') return this.#start.wall + units * MEAN_DAYS[unit] * DAY;
    return addMonths(new WallDate(this.#start.wall), unit === 'years' ? units * 12 : units).getTime();
  }

  describe(): string {
    const step = this.#count === 1 ? this.#unit.slice(0, -1) : `${this.#count} ${this.#unit}`;
    return `every ${step} from ${formatWall(this.#start.wall)} (${this.timeZone})`;
  }

  toJSON(): PolicyData {
    return {
      calendarInterval: { [this.#unit]: this.#count },
      from: startText(this.#start, this.#zone),
      timeZone: this.timeZone,
    };
  }
}

/** Every so many days, weeks, months or years, starting at `from` and keeping its wall time. */
export function calendarInterval(step: CalendarStep, options: CalendarIntervalOptions): Schedule {
  checkOptions('calendarInterval', step, Object.keys(MEAN_DAYS));
  const [unit, other] = (Object.keys(step) as Unit[]).filter((key) => step[key] !== undefined);
  if (unit === undefined || other !== undefined) {
    throw new InvalidArgumentError(
      'calendarInterval takes exactly one of days, weeks, months and years, such as { weeks: 2 }.',
    );
  }
  const count = checkInteger(unit, step[unit]);
  const given = (options as CalendarIntervalOptions | undefined) ?? ({} as CalendarIntervalOptions);
  checkOptions('calendarInterval', given, ['from', 'timeZone']);
  const zone = toZone(given.timeZone);
  return new CalendarInterval(unit, count, toStart('from', given.from, zone), zone);
}
