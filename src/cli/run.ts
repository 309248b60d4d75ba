import { watchFile } from 'node:fs';
import { constants } from 'node:os';
import { readConfig } from '../config/config.js';
import type { SourceOptions } from '../config/source.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { messageOf } from '../errors/show.js';
import { delivered } from '../monitoring/requests.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { sleep } from '../time/clock.js';
import { toDelay } from '../time/duration.js';
import { DAY } from '../time/units.js';
import { Log } from './log.js';
import type { JsonOption } from './output.js';
import { Service } from './service.js';

export interface RunOptions extends JsonOption, SourceOptions {
  listen?: { host?: string; port: number };
  once?: boolean;
  timeout?: string;
  watch?: boolean;
  stopTimeout?: string;
  dashboard?: true | number;
  readOnly?: boolean;
}

const WATCH_INTERVAL = 200;
// Lets an editor finish writing.
const SETTLE = 100;
// Time to put aborted runs on record.
const LAST_WORDS = 500;
const MOST_NAMED = 10;

async function openDashboard(scheduler: Scheduler, { dashboard, readOnly }: RunOptions, log: Log): Promise<void> {
  const { serveDashboard } = await import('../dashboard/index.js');
  const { url } = await serveDashboard(scheduler, { port: dashboard === true ? undefined : dashboard, readOnly });
  log.say('dashboard', `dashboard at ${url}`, { url });
}

/** A port that is taken stops the command before any job has run. */
async function setUp(file: string, options: RunOptions, log: Log, stopTimeout: number | undefined): Promise<Service> {
  const config = await readConfig(file, { ...options, toRun: true });
  const monitoring = options.listen && (await import('../monitoring/index.js'));
  const metrics = monitoring?.prometheus();
  const modules = metrics ? [{ ...metrics, name: 'tickwright: prometheus' }] : [];
  const service = new Service(file, config, log, stopTimeout, modules);
  if (options.dashboard !== undefined) await openDashboard(service.scheduler, options, log);
  if (monitoring) {
    const { url } = await monitoring.serveMonitoring(service.scheduler, { ...options.listen, metrics });
    log.say('listening', `serving ${url}/metrics and ${url}/healthz`, { url });
  }
  return service;
}

function sayStopping(scheduler: Scheduler, log: Log): void {
  const names = scheduler.inspector.namesInFlight();
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : '';
  const listed = names.length === 0 ? '' : ` (${names.slice(0, MOST_NAMED).join(', ')}${more})`;
  log.say('stopping', `stopping: waiting for runs in flight${listed}; a second signal stops at once`, { names });
}

/** Runs until a signal says to stop, and gives the exit code. */
export function run(file: string, options: RunOptions): Promise<number> {
  const log = new Log(options.json ?? false);
  const stopTimeout = options.stopTimeout === undefined ? undefined : toDelay('--stop-timeout', options.stopTimeout);
  if (options.readOnly && options.dashboard === undefined)
    throw new InvalidArgumentError('--read-only is for --dashboard. It does not keep jobs from running.');
  if (options.timeout !== undefined)
    throw new InvalidArgumentError('--timeout is for --once. Did you mean --stop-timeout?');
  let service: Service | undefined;
  let reloading: Promise<unknown>;

  const reload = (): void => {
    reloading = reloading
      .then(() => sleep(SETTLE))
      .then(async () => service?.reload(await readConfig(file, { ...options, toRun: true, isReload: true })))
      .catch((error: unknown) => log.error(`The old jobs go on. ${messageOf(error)}`));
  };
  // These come before the first reading, so that nothing is lost while slow modules load.
  process.on('SIGHUP', reload);
  // Polling the path survives editors that save by renaming, and symbolic links that are swapped.
  if (options.watch) watchFile(file, { interval: WATCH_INTERVAL }, reload);

  return new Promise((resolve, reject) => {
    let signals = 0;
    const onSignal = (signal: 'SIGINT' | 'SIGTERM'): void => {
      if (service === undefined) resolve(0);
      else if (++signals === 1) {
        sayStopping(service.scheduler, log);
        service
          .stop()
          .then(delivered)
          .then(() => signals === 1 && resolve(service?.hasAborted ? 1 : 0), reject);
      } else {
        void Promise.race([service.stop(0), sleep(LAST_WORDS)]).finally(() => resolve(128 + constants.signals[signal]));
      }
    };
    process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
    reloading = setUp(file, options, log, stopTimeout)
      .then((made) => {
        service = made;
        return made.start('started');
      })
      .catch(reject);
    void stayAlive();
  });
}

/** A signal handler holds no process open, and a file with nothing to run now may be reloaded. */
async function stayAlive(): Promise<never> {
  for (;;) await sleep(DAY);
}
