/**
 * A scheduler from a YAML or JSON file, or from an object of the same shape.
 *
 * @module tickwright/config
 */
import { fileURLToPath } from 'node:url';
import { checkName, checkOptions, invalid, isRecord } from '../errors/checks.js';
import { Scheduler } from '../scheduler/scheduler.js';
import type { Clock } from '../time/clock.js';
import { applyConfig } from './apply.js';
import { readConfig } from './config.js';
import { jsonSchema as settingsJsonSchema } from './schema.js';

export { ConfigError, type ConfigProblem } from './problems.js';

// It has a signature of its own, so that the published types do not need Zod's.
/** The JSON Schema of a settings file, for editors. It is also in the package as `tickwright/schema.json`. */
export function jsonSchema(): Record<string, unknown> {
  return settingsJsonSchema();
}

export interface LoadOptions {
  /** What paths in an object, or the path of the file, are relative to. Default: the working directory. */
  baseDir?: string;
  clock?: Clock;
}

/** Gives a scheduler that has not been started, or rejects with a `ConfigError` that lists every problem. */
export async function loadScheduler(source: string | URL | object, options: LoadOptions = {}): Promise<Scheduler> {
  checkOptions('loadScheduler', options, ['baseDir', 'clock']);
  if (typeof source !== 'string' && !isRecord(source)) throw invalid('The settings', 'a path or an object', source);
  const config = await readConfig(source instanceof URL ? fileURLToPath(source) : source, {
    baseDir: checkName('baseDir', options.baseDir ?? '.'),
  });
  const scheduler = new Scheduler({ ...config.scheduler, enabled: config.enabled, clock: options.clock });
  applyConfig(scheduler, config, false);
  return scheduler;
}
