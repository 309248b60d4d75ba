import { listOf } from '../../calendar/english.js';
import { InvalidArgumentError } from '../../errors/errors.js';
import { formatInstant, type Instant, toIso, toTime } from '../../time/instant.js';
import { Schedule } from '../built-in.js';
import type { PolicyData } from '../json/plain-data.js';

export class Instants extends Schedule {
  readonly #times: readonly number[];

  constructor(instants: readonly unknown[]) {
    super();
    if (instants.length === 0) throw new InvalidArgumentError('at needs at least one instant.');
    const times = instants.map((instant, index) => toTime(`at[${index}]`, instant));
    this.#times = times.length === 1 ? times : [...new Set(times)].sort((a, b) => a - b);
  }

  /** Its instant, if it has just the one. */
  get only(): number | null {
    return this.#times.length === 1 ? (this.#times[0] ?? null) : null;
  }

  find(time: number): number | null {
    let low = 0;
    let high = this.#times.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#times[middle] ?? Infinity) > time) high = middle;
      else low = middle + 1;
    }
    return this.#times[low] ?? null;
  }

  describe(): string {
    return `at ${listOf(this.#times.map(formatInstant))}`;
  }

  toJSON(): PolicyData {
    return { at: this.#times.map(toIso) };
  }
}

/** Just these instants, in any order. */
export function at(...instants: Instant[]): Schedule {
  return new Instants(instants);
}
