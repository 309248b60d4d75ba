import { CORRECTION } from '../../time/clock.js';
import { type Duration, formatDuration, toInterval } from '../../time/duration.js';
import { askSchedule, checkPolicy, isSchedule, type Question } from '../ask.js';
import type { BuiltInPolicy } from '../built-in.js';
import type { IAsyncTriggerPolicy, ISchedule, ITriggerPolicy, Policy } from '../interfaces.js';
import { type PolicyData, toPolicyData } from '../json/plain-data.js';
import { previousSlot } from '../latest-slot.js';
import { PolicyWrapper, type Reply } from './policy-wrapper.js';
import { askMember } from './search-budget.js';
import { nestedPhrase } from './wrapper.js';

export class Jitter extends PolicyWrapper {
  readonly #max: number;

  constructor(policy: Policy, max: number) {
    super(policy);
    this.#max = max;
  }

  protected reply(question: Question): Reply {
    const { inner } = this;
    if (!isSchedule(inner)) return this.askInner(question, (slot) => this.delayed(slot));
    // Like the schedule inside, it repeats no slot when the clock is set back.
    const { lastTime, context } = question;
    const previous = context.previousSlot?.getTime() ?? lastTime;
    const slot = askSchedule(inner, previous - lastTime > CORRECTION ? lastTime : Math.max(lastTime, previous));
    return slot === null ? null : this.delayed(slot);
  }

  delayed(slot: number): number {
    const following = this.schedule && askMember(this.schedule, slot, slot + this.#max);
    return slot + Math.floor(Math.random() * Math.min(this.#max, (following ?? Infinity) - slot));
  }

  get schedule(): ISchedule | null {
    return isSchedule(this.inner) ? this.inner : null;
  }

  around(schedule: ISchedule): Jitter {
    return new Jitter(schedule, this.#max);
  }

  describe(): string {
    return `${nestedPhrase(this.inner)}; delayed at random by up to ${formatDuration(this.#max, 'long')}`;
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

/** The schedule whose slots a policy follows, if it has one. A jittered slot lies before the next, so counting by it holds. */
export function scheduleOf(policy: Policy): ISchedule | null {
  if (isSchedule(policy)) return policy;
  return policy instanceof Jitter ? policy.schedule : null;
}

/** The schedule's own slot, for a time that jitter may have delayed. */
export function slotBeforeJitter(policy: Policy, time: number): number {
  const schedule = policy instanceof Jitter ? policy.schedule : null;
  return (schedule && previousSlot(schedule, time)) ?? time;
}

export function withJitter(policy: Policy, slot: number | null): number | null {
  return slot !== null && policy instanceof Jitter ? policy.delayed(slot) : slot;
}
