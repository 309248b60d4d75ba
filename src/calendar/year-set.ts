import { badTerm, YEARS } from './field-kinds.js';
import { type Range, readRange } from './terms.js';
import { NONE } from './value-set.js';

/** The values of a year field, which cron-parser does not have. */
export class YearSet {
  readonly ranges: readonly Range[];
  /** Only `*` is every year. A range, even `1970-9999`, leaves out those before 1970. */
  readonly isFull: boolean;

  constructor(field: string) {
    this.ranges = field.split(',').map((term) => {
      const range = readRange(YEARS, term);
      if (range.to < range.from) throw badTerm(YEARS, term, 'runs backwards, and years do not wrap');
      return range;
    });
    this.isFull = field.split(',').some((term) => /^\*(\/0*1)?$/.test(term));
  }

  /** The least member that is `year` or more, or `NONE`. */
  from(year: number): number {
    if (this.isFull) return year > YEARS.max ? NONE : year;
    let least = NONE;
    for (const { from, to, step } of this.ranges) {
      const member = year <= from ? from : from + Math.ceil((year - from) / step) * step;
      if (member <= to && (least === NONE || member < least)) least = member;
    }
    return least;
  }
}
