import { ping } from '../monitoring/ping.js';
import { FILE } from '../scheduler/registrar.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { appliedSettingsOf, setAppliedSettings } from './applied.js';
import type { Config } from './config.js';

export function namesIn({ jobs, groups }: Config): string[] {
  return [...jobs, ...groups, ...groups.flatMap(({ members }) => members)].map(({ name }) => name);
}

/** Adds the handlers, jobs and groups. With `replace`, those that are unchanged keep their place. */
export function applyConfig(scheduler: Scheduler, config: Config, replace: boolean): void {
  if (appliedSettingsOf(scheduler) === undefined)
    ping((name) => appliedSettingsOf(scheduler)?.pings.get(name)).init(scheduler, {});
  setAppliedSettings(scheduler, config);
  const shared = { replace, [FILE]: config.fileName };
  for (const [name, { handler, options }] of config.handlers) scheduler.define(name, handler, { ...options, replace });
  for (const { name, handler, policy, options } of config.jobs)
    scheduler.add(name, handler, policy, { ...options, ...shared });
  for (const { name, policy, options, members } of config.groups) {
    const group = scheduler.group(name, policy, { ...options, ...shared });
    // Added afresh, they take the order that the settings have now.
    for (const member of members) scheduler.forget(member.name);
    for (const member of members) group.add(member.name, member.handler, { ...member.options, ...shared });
  }
}
