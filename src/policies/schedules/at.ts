import { listOf } from '../../calendar/english.js';
import { checkOptions, isDate, isRecord } from '../../errors/checks.js';
import { InvalidArgumentError } from '../../errors/errors.js';
import { type Instant, toIso } from '../../time/instant.js';
import { formatIn, toTimeIn } from '../../time/local-time.js';
import { indexOfFirstFrom, sortedSet } from '../../time/sorted.js';
import { toNamedZone } from '../../time/zone-names.js';
import type { Zone } from '../../time/zone.js';
import { Schedule } from '../built-in.js';
import type { PolicyData } from '../json/plain-data.js';
import type { LocalTimeOptions } from './wall-times.js';

function toTimes(instants: readonly unknown[], zone: Zone | undefined): readonly number[] {
  return sortedSet(instants.map((instant, index) => toTimeIn(`at[${index}]`, instant, zone)));
}

export class Instants extends Schedule {
  readonly #times: readonly number[];
  /** Only for saying the times. */
  readonly #zone: Zone | undefined;

  constructor(instants: readonly unknown[], zone?: Zone) {
    super();
    if (instants.length === 0) throw new InvalidArgumentError('at needs at least one instant.');
    this.#times = instants.length === 1 ? [toTimeIn('The time', instants[0], zone)] : toTimes(instants, zone);
    this.#zone = zone?.id === 'UTC' ? undefined : zone;
  }

  /** Its instant, if it has just the one. */
  get only(): number | null {
    return this.#times.length === 1 ? (this.#times[0] ?? null) : null;
  }

  find(time: number): number | null {
    return this.#times[indexOfFirstFrom(this.#times, time + 1)] ?? null;
  }

  describe(): string {
    return `at ${listOf(this.#times.map((time) => formatIn(this.#zone, time)))}`;
  }

  toJSON(): PolicyData {
    return { at: this.#times.map(toIso), ...(this.#zone && { timeZone: this.#zone.name }) };
  }
}

/** Just these instants, in any order. With `{ timeZone }` last, they may be local times such as `'2027-03-05 09:00'`. */
export function at(...instants: Instant[]): Schedule;
export function at(...instantsAndOptions: [...Instant[], LocalTimeOptions]): Schedule;
export function at(...given: unknown[]): Schedule {
  const options = given.at(-1);
  if (given.length < 2 || !isRecord(options) || isDate(options)) return new Instants(given);
  checkOptions('at', options, ['timeZone']);
  return new Instants(given.slice(0, -1), toNamedZone(options.timeZone));
}
