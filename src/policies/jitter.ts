import { CORRECTION } from '../time/clock.js';
import { type Duration, formatDuration, toInterval } from '../time/duration.js';
import { askSchedule, checkPolicy, isSchedule, type Question } from './ask.js';
import type { BuiltInPolicy } from './built-in.js';
import { phraseFor } from './describe.js';
import type { IAsyncTriggerPolicy, ITriggerPolicy, Policy } from './interfaces.js';
import { type PolicyData, toPolicyData } from './plain-data.js';
import { PolicyWrapper, type Reply } from './policy-wrapper.js';

class Jitter extends PolicyWrapper {
  readonly #max: number;

  constructor(policy: Policy, max: number) {
    super(policy);
    this.#max = max;
  }

  protected reply(question: Question): Reply {
    const { inner } = this;
    if (!isSchedule(inner)) return this.askInner(question, (slot) => this.#delayed(slot, Infinity));
    // Like the schedule inside, it repeats no slot when the clock is set back.
    const { lastTime, context } = question;
    const previous = context.previousSlot?.getTime() ?? lastTime;
    const slot = askSchedule(inner, previous - lastTime > CORRECTION ? lastTime : Math.max(lastTime, previous));
    return slot === null ? null : this.#delayed(slot, askSchedule(inner, slot) ?? Infinity);
  }

  #delayed(slot: number, following: number): number {
    return slot + Math.floor(Math.random() * Math.min(this.#max, following - slot));
  }

  describe(): string {
    return `${phraseFor(this.inner)}; delayed at random by up to ${formatDuration(this.#max, 'long')}`;
  }

  toJSON(): PolicyData {
    return { jitter: toPolicyData(this.inner), max: formatDuration(this.#max) };
  }
}

/** Delays each slot by a new random amount, less than `max` and short of a schedule's following slot. */
export function jitter(policy: ITriggerPolicy, max: Duration): BuiltInPolicy;
export function jitter(policy: IAsyncTriggerPolicy, max: Duration): IAsyncTriggerPolicy;
export function jitter(policy: Policy, max: Duration): Policy {
  checkPolicy('The first argument of jitter', policy);
  return new Jitter(policy, toInterval('max', max));
}
