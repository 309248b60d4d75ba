import { askSchedule, isSchedule } from '../../policies/ask.js';
import { phraseFor } from '../../policies/describe.js';
import { policyFromJSON } from '../../policies/json/from-json.js';
import type { Policy } from '../../policies/interfaces.js';
import { type PolicyData, toPolicyData } from '../../policies/json/plain-data.js';
import { withStoredDayRules } from '../../policies/json/stored-day-rules.js';
import { BoundedCache } from '../../time/bounded-cache.js';

/** A policy with no plain-data form stays in code. All that is stored is enough to notice that it has changed. */
interface OwnPolicyData {
  readonly own: string;
  readonly sample: readonly (number | null)[];
}

export type StoredPolicy = PolicyData | OwnPolicyData;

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

/** A policy in whichever form is at hand. The other is made when needed, so a job in memory never pays for it. */
export class PolicyRef {
  private constructor(
    private live: Policy | null,
    private stored: StoredPolicy | null,
  ) {}

  static of(policy: Policy): PolicyRef {
    return new PolicyRef(policy, null);
  }

  static fromStored(stored: StoredPolicy): PolicyRef {
    return new PolicyRef(null, withStoredDayRules(stored));
  }

  /** Null for a policy that exists only in code. */
  get data(): PolicyData | null {
    const stored = this.toJSON();
    return 'own' in stored ? null : stored;
  }

  /** Null if only code has it, or it needs a `definePolicy` that this process lacks. */
  get policy(): Policy | null {
    if (this.live !== null || this.data === null) return this.live;
    try {
      return (this.live = parsed.get(JSON.stringify(this.stored)));
    } catch {
      return null;
    }
  }

  get phrase(): string {
    const stored = this.toJSON();
    return 'own' in stored ? stored.own : phraseFor(this.policy ?? {});
  }

  equals(other: PolicyRef): boolean {
    return (this.live !== null && this.live === other.live) || JSON.stringify(this) === JSON.stringify(other);
  }

  toJSON(): StoredPolicy {
    if (this.stored !== null || this.live === null) return this.stored as StoredPolicy;
    try {
      return (this.stored = toPolicyData(this.live));
    } catch {
      return (this.stored = { own: phraseFor(this.live), sample: sampleOf(this.live) });
    }
  }
}
