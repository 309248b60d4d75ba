import type { Scheduler } from '../scheduler/scheduler.js';

const zones = new WeakMap<Scheduler, string | undefined>();

/** The `timeZone` of the settings that a scheduler was made from. The dashboard's editor starts with it. */
export function settingsZoneOf(scheduler: Scheduler): string | undefined {
  return zones.get(scheduler);
}

export function setSettingsZone(scheduler: Scheduler, timeZone: string | undefined): void {
  zones.set(scheduler, timeZone);
}
