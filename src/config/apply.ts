import type { Scheduler } from '../scheduler/scheduler.js';
import type { Config } from './config.js';
import { setSettingsZone } from './settings-zone.js';

export function namesIn({ jobs, groups }: Config): string[] {
  return [...jobs, ...groups, ...groups.flatMap(({ members }) => members)].map(({ name }) => name);
}

/** Adds the handlers, jobs and groups. With `replace`, those that are unchanged keep their place. */
export function applyConfig(scheduler: Scheduler, config: Config, replace: boolean): void {
  setSettingsZone(scheduler, config.timeZone);
  for (const [name, { handler, options }] of config.handlers) scheduler.define(name, handler, { ...options, replace });
  for (const { name, handler, policy, options } of config.jobs)
    scheduler.add(name, handler, policy, { ...options, replace });
  for (const { name, policy, options, members } of config.groups) {
    const group = scheduler.group(name, policy, { ...options, replace });
    // Added afresh, they take the order that the settings have now.
    for (const member of members) scheduler.forget(member.name);
    for (const member of members) group.add(member.name, member.handler, { ...member.options, replace });
  }
}
