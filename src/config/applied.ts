import type { Scheduler } from '../scheduler/scheduler.js';

/** What is still needed of the settings once their jobs have been added. A reload replaces it. */
export interface AppliedSettings {
  /** The dashboard's editor starts with it. */
  readonly timeZone: string | undefined;
  readonly pings: ReadonlyMap<string, string>;
}

const applied = new WeakMap<Scheduler, AppliedSettings>();

export function appliedSettingsOf(scheduler: Scheduler): AppliedSettings | undefined {
  return applied.get(scheduler);
}

export function setAppliedSettings(scheduler: Scheduler, { timeZone, pings }: AppliedSettings): void {
  applied.set(scheduler, { timeZone, pings });
}
