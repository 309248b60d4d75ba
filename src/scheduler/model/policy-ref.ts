import { askSchedule, isSchedule } from '../../policies/ask.js';
import { scheduleOf } from '../../policies/combinators/jitter.js';
import { phraseFor } from '../../policies/describe.js';
import type { ISchedule, Policy } from '../../policies/interfaces.js';
import { policyFromJSON } from '../../policies/json/from-json.js';
import { type PolicyData, toPolicyData } from '../../policies/json/plain-data.js';
import { Instants } from '../../policies/schedules/at.js';
import { BoundedCache } from '../../time/bounded-cache.js';
import { writingHostZone } from '../../time/zone.js';

/** A policy with no plain-data form stays in code. All that is stored is enough to notice that it has changed. */
interface OwnPolicyData {
  readonly own: string;
  readonly sample: readonly (number | null)[];
}

/** One instant, the commonest policy in a large store, is stored as its epoch milliseconds. */
export type StoredPolicy = PolicyData | OwnPolicyData | number;

/** The policy of a job that runs only when it is asked to. */
export const NEVER: ISchedule = { nextAfter: () => null, calcNextTime: () => null };

const SAMPLED_FROM = Date.UTC(2025, 0);
const parsed = new BoundedCache(4096, (text) => policyFromJSON(JSON.parse(text)));

function sampleOf(policy: Policy): (number | null)[] {
  if (!isSchedule(policy)) return [];
  const sample: (number | null)[] = [];
  try {
    while (sample.length < 3 && sample.at(-1) !== null) sample.push(askSchedule(policy, sample.at(-1) ?? SAMPLED_FROM));
  } catch {
    // The fault is reported when the job is planned.
  }
  return sample;
}

function toStored(policy: Policy): StoredPolicy {
  try {
    return (policy instanceof Instants ? policy.only : null) ?? toPolicyData(policy);
  } catch {
    return { own: phraseFor(policy), sample: sampleOf(policy) };
  }
}

function isOwn(stored: StoredPolicy): stored is OwnPolicyData {
  return typeof stored === 'object' && 'own' in stored;
}

/** The zone beside `at` or `every` is only for saying their instants, so it makes no policy a different one. */
function withoutShownZones(this: object, key: string, value: unknown): unknown {
  // The options of a custom policy are its author's, whatever they look like.
  if (key === 'options') return JSON.stringify(value);
  return key === 'timeZone' && ('at' in this || 'every' in this) ? undefined : value;
}

function isTimer(data: PolicyData): boolean {
  if ('jitter' in data) return isTimer(data.jitter);
  return 'between' in data ? isTimer(data.between) : 'timer' in data || 'backoff' in data;
}

/** A policy in whichever form is at hand. The other is made when needed, so a job in memory seldom pays for it. */
export class PolicyRef {
  private constructor(
    private live: Policy | null,
    private stored: StoredPolicy | null,
  ) {}

  static of(policy: Policy): PolicyRef {
    return new PolicyRef(policy, null);
  }

  static fromStored(stored: StoredPolicy): PolicyRef {
    return new PolicyRef(typeof stored === 'number' ? new Instants([stored]) : null, stored);
  }

  get isOnlyInCode(): boolean {
    return this.live === null ? isOwn(this.toJSON()) : !(this.live instanceof Instants) && isOwn(this.toJSON());
  }

  /** Null for a policy that exists only in code. */
  get data(): PolicyData | null {
    const stored = this.toJSON();
    if (typeof stored === 'number') return new Instants([stored]).toJSON();
    return isOwn(stored) ? null : stored;
  }

  /** Null if only code has it, or it needs a `definePolicy` that this process lacks. */
  get policy(): Policy | null {
    if (this.live !== null || this.isOnlyInCode) return this.live;
    try {
      this.live = parsed.get(JSON.stringify(this.stored));
      return this.live;
    } catch {
      return null;
    }
  }

  /** Whether it is known to follow a schedule, even in a process that lacks its code. */
  get isSchedule(): boolean {
    const { policy, stored } = this;
    return policy ? scheduleOf(policy) !== null : stored !== null && isOwn(stored) && stored.sample.length > 0;
  }

  /** For a schedule that exists only in code, the shortest gap between the few of its slots that are stored. */
  get sampledGap(): number {
    const stored = this.toJSON();
    const slots = isOwn(stored) ? stored.sample.filter((slot) => slot !== null) : [];
    return Math.min(...slots.slice(1).map((slot, index) => slot - (slots[index] as number)));
  }

  /** Whether it is a built-in timer, which keeps no state and answers at once. */
  get isTimer(): boolean {
    const { data } = this;
    return data !== null && isTimer(data);
  }

  get phrase(): string {
    const stored = this.toJSON();
    return isOwn(stored) ? stored.own : phraseFor(this.policy ?? {});
  }

  /** The policy with `zone` wherever it was given none, and the zone that it then has there, if it has such a place. */
  inHostZone(zone: string | null): [policy: PolicyRef, zone: string | null] {
    const { live } = this;
    if (live === null || live instanceof Instants) return [this, zone];
    const [stored, hostZone] = writingHostZone(zone, () => toStored(live));
    if (hostZone === null || isOwn(stored)) return [new PolicyRef(live, stored), zone];
    return zone === null || zone === hostZone
      ? [new PolicyRef(live, stored), hostZone]
      : [new PolicyRef(null, stored), zone];
  }

  equals(other: PolicyRef): boolean {
    if (this.live !== null && this.live === other.live) return true;
    if (JSON.stringify(this) === JSON.stringify(other)) return true;
    return JSON.stringify(this, withoutShownZones) === JSON.stringify(other, withoutShownZones);
  }

  toJSON(): StoredPolicy {
    return (this.stored ??= toStored(this.live as Policy));
  }
}
