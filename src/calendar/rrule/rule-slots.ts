// A rule's times as instants in a zone, from its start to its COUNT or UNTIL.
import { InvalidExpressionError } from '../../errors/errors.js';
import type { Start } from '../../time/local-time.js';
import { DAY, SECOND } from '../../time/units.js';
import { instantOf } from '../../time/wall.js';
import type { Zone } from '../../time/zone.js';
import { nextMatch } from '../search.js';
import { LastAnswer } from './last-answer.js';
import type { Rule } from './rule-parts.js';
import { RulePattern } from './rule-pattern.js';

// Every shape of year comes within this many days, and with no INTERVAL a year's shape decides its times.
const ALL_YEAR_SHAPES = 64 * 366;
/** Finding a zone's clock changes is slow, so COUNT allows for them only in a rule's first years. */
export const YEARS_COUNTED_IN_ZONE = 40;

const nextWallSecond = (pattern: RulePattern, from: number): number => pattern.next(from);

export class RuleSlots {
  private readonly pattern: RulePattern;
  /** What is left of COUNT after `countedUntil`. Slots are counted only as far as someone has asked. */
  private left: number;
  private countedUntil: number;
  private readonly matches = new LastAnswer((time) => this.match(Math.max(time, this.start.time - 1)) ?? Infinity);

  /**
   * @param rule - With its implied parts.
   * @param end - The last instant that may be a slot.
   */
  constructor(
    rule: Rule,
    private readonly zone: Zone,
    private readonly start: Start,
    private end: number,
  ) {
    this.pattern = new RulePattern(rule, start.wall / SECOND);
    this.left = rule.count ?? 0;
    this.countedUntil = start.time - 1;
    if (this.pattern.next(start.wall / SECOND, rule.interval === 1 ? ALL_YEAR_SHAPES : undefined) === Infinity) {
      throw new InvalidExpressionError(
        'it can never match: no date and time from its start on meets all of its parts, as with 30 February, or a ' +
          'BYDAY or BYHOUR that its INTERVAL always steps over. Change the part that rules the others out.',
      );
    }
  }

  after(time: number): number | null {
    if (time >= this.end) return null;
    const slot = this.matches.after(time);
    if (slot === Infinity) return null;
    while (this.left > 0 && this.countedUntil < slot) this.countNextSpan();
    return slot <= this.end ? slot : null;
  }

  private match(time: number): number | null {
    return nextMatch(this.pattern, nextWallSecond, this.zone, time);
  }

  // COUNT is of real slots, and a clock change merges wall times. Past the first slot of a stretch with one
  // offset, though, each wall time is one slot, so the rest of that stretch can be counted on the wall clock.
  private countNextSpan(): void {
    const first = (this.match(this.countedUntil) as number) / SECOND;
    const { offset, end } = this.zone.spanAt(first);
    if (first * SECOND - this.start.time > YEARS_COUNTED_IN_ZONE * 366 * DAY) {
      this.countRest(first + offset);
      return;
    }
    const { count, last } = this.pattern.count(first + offset + 1, end + offset, this.left - 1);
    this.left -= 1 + count;
    this.countedUntil = end * SECOND - 1;
    if (this.left === 0) this.end = (count === 0 ? first : last - offset) * SECOND;
  }

  private countRest(fromWall: number): void {
    const last = this.pattern.nth(fromWall, this.left);
    this.left = 0;
    if (last !== Infinity) this.end = instantOf(this.zone, last * SECOND);
  }
}
