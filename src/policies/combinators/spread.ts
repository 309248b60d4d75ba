import { checkName } from '../../errors/checks.js';
import { type Duration, formatDuration, toInterval } from '../../time/duration.js';
import type { Schedule } from '../built-in.js';
import type { ISchedule } from '../interfaces.js';
import { checkSchedule } from './members.js';
import { type PolicyData, toPolicyData } from '../json/plain-data.js';
import { askMember } from './search-budget.js';
import { nestedPhrase, Wrapper } from './wrapper.js';

/**
 * A fraction from 0 up to 1: 32-bit FNV-1a over the UTF-8 bytes, then two xor-shift-multiply rounds so that keys
 * which differ in their last character land far apart. Changing it would move every user's slots.
 */
function fractionFor(key: string): number {
  let hash = 0x811c9dc5;
  for (const byte of new TextEncoder().encode(key)) hash = Math.imul(hash ^ byte, 0x01000193);
  for (let round = 0; round < 2; round++) hash = Math.imul(hash ^ (hash >>> 16), 0x9e3779b1);
  return (hash >>> 0) / 2 ** 32;
}

class Spread extends Wrapper<readonly [ISchedule]> {
  readonly #window: number;
  readonly #key: string;
  readonly #offset: number;

  constructor(schedule: ISchedule, window: number, key: string) {
    super([schedule]);
    this.#window = window;
    this.#key = key;
    this.#offset = Math.floor(fractionFor(key) * window);
  }

  find(time: number, limit: number): number | null {
    const slot = askMember(this.members[0], time - this.#offset, limit - this.#offset);
    return slot === null ? null : slot + this.#offset;
  }

  describe(): string {
    return `${nestedPhrase(this.members[0])}; delayed by ${formatDuration(this.#offset, 'long')}`;
  }

  toJSON(): PolicyData {
    return { spread: toPolicyData(this.members[0]), window: formatDuration(this.#window), key: this.#key };
  }
}

/** Delays every slot by one amount, less than `window`, that depends only on `key`: the same in every process and release. */
export function spread(schedule: ISchedule, window: Duration, key: string): Schedule {
  return new Spread(
    checkSchedule('The first argument of spread', schedule),
    toInterval('window', window),
    checkName('key', key),
  );
}
