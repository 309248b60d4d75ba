import type { FieldKind } from './field-kinds.js';
import { valuesOfTerm } from './terms.js';

/** What a search gives when nothing is left. */
export const NONE = -1;

// Bitwise operators work on 32 bits with a sign, so a word stays below that.
const WORD = 30;

export function lowestBit(bits: number): number {
  return 31 - Math.clz32(bits & -bits);
}

/** The values of a second, minute, hour or month field, as bits. */
export class ValueSet {
  private readonly low: number;
  private readonly high: number;
  readonly first: number;
  readonly isFull: boolean;
  /** Whether it was written with `*`, a range or a step, and not as single values alone. */
  readonly isSweep: boolean;

  constructor(kind: FieldKind, field: string) {
    const values = new Set(field.split(',').flatMap((term) => valuesOfTerm(kind, term)));
    let low = 0;
    let high = 0;
    for (const value of values) {
      if (value < WORD) low |= 1 << value;
      else high |= 1 << (value - WORD);
    }
    this.low = low;
    this.high = high;
    this.first = this.from(0);
    this.isFull = values.size === kind.max - kind.min + 1;
    this.isSweep = /[*/-]/.test(field);
  }

  /** The least member that is `value` or more, or `NONE`. `value` is at most 60. */
  from(value: number): number {
    if (value < WORD) {
      const rest = this.low >> value;
      if (rest !== 0) return value + lowestBit(rest);
      value = WORD;
    }
    const rest = this.high >> (value - WORD);
    return rest === 0 ? NONE : value + lowestBit(rest);
  }

  includes(other: ValueSet): boolean {
    return (other.low & ~this.low) === 0 && (other.high & ~this.high) === 0;
  }

  values(): number[] {
    const values: number[] = [];
    for (let value = this.first; value !== NONE; value = this.from(value + 1)) values.push(value);
    return values;
  }
}
