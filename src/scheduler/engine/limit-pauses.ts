import { isRateLimited } from '../../runs/retry.js';
import type { LimitPause } from '../model/change.js';
import type { Ending, Execution } from './execution.js';

/** The limits that a handler in this process has paused, by a `RateLimitError`. The store may not know yet. */
export class LimitPauses {
  private readonly byKey = new Map<string, { readonly from: number; readonly until: number }>();

  of(key: string, now: number): LimitPause | null {
    const pause = this.byKey.get(key);
    return pause && pause.from <= now && now < pause.until ? { key, until: pause.until } : null;
  }

  /** The pause that is to be stored with an ending. A run that was claimed during one shows that the store lacks it. */
  after({ limitKey: key, endTime }: Execution, ending: Ending): LimitPause | null {
    if (key === undefined) return null;
    if (ending.type === 'givenBack') return this.of(key, endTime);
    if (ending.type !== 'result' || !isRateLimited(ending.result)) return null;

    const until = Math.max(Math.ceil(endTime + ending.result.error.delay), this.of(key, endTime)?.until ?? 0);
    this.byKey.delete(key);
    this.byKey.set(key, { from: endTime, until });
    this.forgetOldest(endTime);
    return { key, until };
  }

  private forgetOldest(now: number): void {
    for (const key of this.byKey.keys()) {
      if (this.of(key, now) !== null) return;
      this.byKey.delete(key);
    }
  }
}
