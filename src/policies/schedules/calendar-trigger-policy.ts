import type { DayRule } from '../../calendar/pattern.js';
import { parseCalendar } from '../../calendar/syntax.js';
import { checkChoice, checkOptions } from '../../errors/checks.js';
import { toZone } from '../../time/zone-names.js';
import { PatternSchedule } from './pattern-schedule.js';
import type { PolicyData } from '../json/plain-data.js';

export interface CalendarOptions {
  /** An IANA name, or an offset such as `'+05:30'`. The default is the host's zone. */
  timeZone?: string;
  /** With both day fields restricted, `'or'` (the default) needs one to match and `'and'` needs both. */
  dayRule?: DayRule;
}

const OPTION_NAMES = ['timeZone', 'dayRule'];
export const DAY_RULES = ['or', 'and'] as const;

export function readDayRule({ dayRule }: CalendarOptions): DayRule | undefined {
  return dayRule === undefined ? undefined : checkChoice('dayRule', dayRule, DAY_RULES);
}

/** A calendar schedule written as `minute;hour;day of month;month;year;day of week`. */
export class CalendarTriggerPolicy extends PatternSchedule {
  readonly #expression: string;

  constructor(expression: string, options: CalendarOptions = {}) {
    checkOptions('CalendarTriggerPolicy', options, OPTION_NAMES);
    super(parseCalendar(expression, readDayRule(options) ?? 'or'), toZone(options.timeZone));
    this.#expression = expression;
  }

  get expression(): string {
    return this.#expression;
  }

  toJSON(): PolicyData {
    return { calendar: this.#expression, ...this.optionData };
  }
}
