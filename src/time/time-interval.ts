import { InvalidDurationError } from '../errors/errors.js';
import { show } from '../errors/show.js';

/** A duration given in seconds. */
export class TimeInterval {
  readonly seconds: number;

  constructor(seconds: number) {
    if (!Number.isFinite(seconds) || seconds < 0) {
      throw new InvalidDurationError(`A TimeInterval takes a number of seconds, 0 or more; got ${show(seconds)}.`);
    }
    this.seconds = seconds;
    Object.freeze(this);
  }
}
