import { checkOptions } from '../../errors/checks.js';
import { type Duration, formatDuration, toInterval } from '../../time/duration.js';
import { type Instant, toIso } from '../../time/instant.js';
import { formatIn, toTimeIn } from '../../time/local-time.js';
import { DAY, HOUR } from '../../time/units.js';
import { toNamedZone } from '../../time/zone-names.js';
import type { Zone } from '../../time/zone.js';
import { Schedule } from '../built-in.js';
import type { PolicyData } from '../json/plain-data.js';
import type { LocalTimeOptions } from './wall-times.js';

export interface EveryOptions extends LocalTimeOptions {
  /** One instant on the grid, which runs both ways from it. Default: the Unix epoch. */
  from?: Instant;
}

export class Grid extends Schedule {
  readonly #interval: number;
  readonly #origin: number;
  /** Only for saying the origin. */
  readonly #zone: Zone | undefined;

  constructor(interval: number, origin: number, zone?: Zone) {
    super();
    this.#interval = interval;
    this.#origin = origin;
    this.#zone = origin === 0 || zone?.id === 'UTC' ? undefined : zone;
  }

  get interval(): number {
    return this.#interval;
  }

  /** The number of the last slot at or before `time`, where the origin's is 0. */
  indexAt(time: number): number {
    return Math.floor((time - this.#origin) / this.#interval);
  }

  slotAt(index: number): number {
    return this.#origin + index * this.#interval;
  }

  find(time: number): number {
    return this.slotAt(this.indexAt(time) + 1);
  }

  describe(): string {
    const interval = formatDuration(this.#interval, 'long').replace(/^1 (\w+)$/, '$1');
    if (this.#origin !== 0 || DAY % this.#interval !== 0)
      return `every ${interval}, in step with ${formatIn(this.#zone, this.#origin)}`;
    return HOUR % this.#interval === 0 ? `every ${interval}` : `every ${interval} from midnight UTC`;
  }

  toJSON(): PolicyData {
    return {
      every: formatDuration(this.#interval),
      ...(this.#origin !== 0 && { from: toIso(this.#origin) }),
      ...(this.#zone && { timeZone: this.#zone.name }),
    };
  }
}

/** A grid of instants a fixed time apart. However late a run is, the next stays on the grid. */
export function every(interval: Duration, options: EveryOptions = {}): Schedule {
  checkOptions('every', options, ['from', 'timeZone']);
  const zone = toNamedZone(options.timeZone);
  const origin = options.from === undefined ? 0 : toTimeIn('from', options.from, zone);
  return new Grid(toInterval('interval', interval), origin, zone);
}
