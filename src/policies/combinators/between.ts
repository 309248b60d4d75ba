import { checkOptions } from '../../errors/checks.js';
import { InvalidArgumentError, PolicyFaultError } from '../../errors/errors.js';
import { type Instant, toIso } from '../../time/instant.js';
import { formatIn, toEndIn, toTimeIn } from '../../time/local-time.js';
import { toNamedZone } from '../../time/zone-names.js';
import { checkPolicy, isSchedule, type Question } from '../ask.js';
import type { BuiltInPolicy, Schedule } from '../built-in.js';
import type { IAsyncTriggerPolicy, ISchedule, ITriggerPolicy, Policy } from '../interfaces.js';
import { type PolicyData, toPolicyData } from '../json/plain-data.js';
import { namedZoneOf } from '../named-zone.js';
import { scheduleOf } from './jitter.js';
import { zonesIn } from './members.js';
import { PolicyWrapper, type Reply } from './policy-wrapper.js';
import { askMember } from './search-budget.js';
import { nestedPhrase, Wrapper } from './wrapper.js';

/** Both ends are included, and either may be left out. */
export interface Bounds {
  from?: Instant;
  until?: Instant;
  /** The zone of a bound with no offset, such as `'2027-03-05 09:00'`. Default: the one that the policy was given. */
  timeZone?: string;
}

const MAX_PASSED_OVER = 1000;

class Window {
  constructor(
    readonly from: number,
    readonly until: number,
  ) {}

  describe(policy: Policy): string {
    const zone = zonesIn(scheduleOf(policy) ?? policy)[0];
    const from = this.from === -Infinity ? '' : ` from ${formatIn(zone, this.from)}`;
    return `${nestedPhrase(policy)};${from}${this.until === Infinity ? '' : ` until ${formatIn(zone, this.until)}`}`;
  }

  toJSON(policy: Policy): PolicyData {
    return {
      between: toPolicyData(policy),
      ...(this.from !== -Infinity && { from: toIso(this.from) }),
      ...(this.until !== Infinity && { until: toIso(this.until) }),
    };
  }
}

export class BoundedSchedule extends Wrapper<readonly [ISchedule]> {
  readonly #window: Window;

  constructor(schedule: ISchedule, window: Window) {
    super([schedule]);
    this.#window = window;
  }

  override get superset(): ISchedule {
    return this.members[0];
  }

  get from(): number {
    return this.#window.from;
  }

  get until(): number {
    return this.#window.until;
  }

  find(time: number, limit: number): number | null {
    const { from, until } = this.#window;
    const slot = askMember(this.members[0], Math.max(time, from - 1), Math.min(limit, until));
    return slot !== null && slot <= until ? slot : null;
  }

  describe(): string {
    return this.#window.describe(this.members[0]);
  }

  toJSON(): PolicyData {
    return this.#window.toJSON(this.members[0]);
  }
}

class BoundedPolicy extends PolicyWrapper {
  readonly #window: Window;

  constructor(policy: Policy, window: Window) {
    super(policy);
    this.#window = window;
  }

  protected reply(question: Question, passedOver = 0): Reply {
    const { from, until } = this.#window;
    if (passedOver > MAX_PASSED_OVER)
      throw new PolicyFaultError(`The policy keeps giving times before ${toIso(from)}. Make it count from lastTime.`);
    // A wait starts at the bound; a wall-clock time may fall on it.
    const lastTime = Math.max(question.lastTime, this.relative ? from : from - 1);
    const withinBounds = (slot: number): Reply => {
      if (slot >= from) return slot <= until ? slot : null;
      return this.reply(question, passedOver + 1);
    };
    // A run that fails after the end is not made again, or that could go on for ever.
    return this.askInner({ ...question, lastTime }, withinBounds, lastTime <= until);
  }

  describe(): string {
    return this.#window.describe(this.inner);
  }

  toJSON(): PolicyData {
    return this.#window.toJSON(this.inner);
  }
}

/** A policy's times within the bounds. A schedule stays a schedule. A timer starts counting at `from`. */
export function between(policy: ISchedule, bounds: Bounds): Schedule;
export function between(policy: ITriggerPolicy, bounds: Bounds): BuiltInPolicy;
export function between(policy: IAsyncTriggerPolicy, bounds: Bounds): IAsyncTriggerPolicy;
export function between(policy: Policy, bounds: Bounds): Policy {
  checkPolicy('The first argument of between', policy);
  checkOptions('between', bounds, ['from', 'until', 'timeZone']);
  if (bounds.from === undefined && bounds.until === undefined)
    throw new InvalidArgumentError('between needs from, until or both.');
  const zone = toNamedZone(bounds.timeZone) ?? (() => namedZoneOf(policy));
  const from = bounds.from === undefined ? -Infinity : toTimeIn('from', bounds.from, zone);
  const until = bounds.until === undefined ? Infinity : toEndIn('until', bounds.until, zone);
  if (until < from) throw new InvalidArgumentError(`until, ${toIso(until)}, must not be before from, ${toIso(from)}.`);
  const window = new Window(from, until);
  return isSchedule(policy) ? new BoundedSchedule(policy, window) : new BoundedPolicy(policy, window);
}
