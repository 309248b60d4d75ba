import { readConfig } from '../config/config.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { delivered } from '../monitoring/requests.js';
import { toDelay } from '../time/duration.js';
import { Log } from './log.js';
import type { RunOptions } from './run.js';
import { Service } from './service.js';

/** Runs what is due, and gives the exit code: 1 if a run did not succeed. */
export async function runOnce(file: string, options: RunOptions): Promise<number> {
  const log = new Log(options.json ?? false);
  const timeout = options.timeout === undefined ? undefined : toDelay('--timeout', options.timeout);
  const stopTimeout = options.stopTimeout === undefined ? undefined : toDelay('--stop-timeout', options.stopTimeout);
  const config = await readConfig(file, { ...options, toRun: true });
  if (config.scheduler.backend === undefined)
    throw new InvalidArgumentError(
      '--once needs a store, in the file or from --store. Without one, nothing has fallen due since the last time.',
    );
  if (!config.enabled) {
    log.say('finished', `finished ${file}: it is disabled, so nothing runs`, { runs: 0, nextTime: null });
    return 0;
  }

  const service = new Service(file, config, log, stopTimeout);
  const { scheduler } = service;
  let exitCode = 0;
  scheduler.on('afterRun', (_, { error }) => {
    if (error !== null) exitCode = 1;
  });
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void service.stop());
  const { runs, nextTime } = await scheduler.runDue({ timeout });
  await service.retire().finally(() => service.stop());
  await delivered();
  const next = nextTime === null ? 'nothing is to come' : `the next is due at ${nextTime.toISOString()}`;
  log.say('finished', `finished ${file}: ${runs} run${runs === 1 ? '' : 's'}, and ${next}`, { runs, nextTime });
  return exitCode;
}
