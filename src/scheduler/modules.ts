import { checkBoolean, checkFunction, checkName, invalid, isRecord } from '../errors/checks.js';
import { DuplicateJobError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import type { Scheduler } from './scheduler.js';

/** An add-on, such as a logger. It listens with `scheduler.on`, and may add jobs. */
export interface SchedulerModule<Options = unknown> {
  readonly name: string;
  /** Called when the scheduler is made. If it is async, `start` waits for it. */
  init(scheduler: Scheduler, options: Options): unknown;
  /** Passed to `init`. Default: an empty object. */
  readonly options?: Options;
  /** Default: true. */
  readonly enabled?: boolean;
}

export function enabledModules(modules: unknown): SchedulerModule[] {
  if (!Array.isArray(modules)) throw invalid('modules', 'an array', modules);
  const names = new Set<string>();
  return (modules as unknown[]).filter((module, index): module is SchedulerModule => {
    if (!isRecord(module)) throw invalid(`modules[${index}]`, 'an object with a name and an init method', module);
    const name = checkName(`modules[${index}].name`, module.name);
    checkFunction(`modules[${index}].init`, module.init);
    if (names.has(name)) throw new DuplicateJobError(`Two modules are named ${show(name)}.`);
    names.add(name);
    return checkBoolean(`modules[${index}].enabled`, module.enabled ?? true);
  });
}
