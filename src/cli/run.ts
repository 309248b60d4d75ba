import { watchFile } from 'node:fs';
import { constants } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import { applyConfig, namesIn } from '../config/apply.js';
import { type Config, readConfig } from '../config/config.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { messageOf } from '../errors/show.js';
import { Scheduler } from '../scheduler/scheduler.js';
import { sleep } from '../time/clock.js';
import { toDelay } from '../time/duration.js';
import { DAY } from '../time/units.js';
import { Log } from './log.js';
import type { JsonOption } from './output.js';

export interface RunOptions extends JsonOption {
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

/** A scheduler that follows a file. */
class Service {
  readonly scheduler: Scheduler;
  /** Copied before the modules get their options, which they may fill in. */
  private readonly fixed: Config['fixed'];
  private isStopping = false;
  private isRunning = false;
  /** Whether a stop has had to abort a run. */
  hasAborted = false;

  constructor(
    private readonly file: string,
    private config: Config,
    private readonly log: Log,
    private readonly stopTimeout: number | undefined,
  ) {
    this.fixed = structuredClone(config.fixed);
    this.scheduler = new Scheduler({ ...config.scheduler, logger: log.logger });
    log.follow(this.scheduler);
    applyConfig(this.scheduler, config, false);
  }

  async start(verb: string): Promise<void> {
    const { config, scheduler, file } = this;
    const count = namesIn(config).length - config.groups.length;
    const state = config.enabled ? `${count} job${count === 1 ? '' : 's'}` : 'it is disabled, so nothing runs';
    const announce = (): void => this.log.say(verb, `${verb} ${file}: ${state}`);
    if (this.isStopping) return;
    if (config.enabled && !this.isRunning) {
      // Runs may begin before `start` has returned.
      const stopListening = scheduler.on('start', announce);
      await scheduler.start().finally(stopListening);
    } else {
      announce();
      await (config.enabled ? scheduler.flush() : this.halt(this.stopTimeout));
    }
    this.isRunning = config.enabled;
  }

  async reload(): Promise<void> {
    const { scheduler, config: old } = this;
    const config = await readConfig(this.file);
    const changed = Object.keys({ ...this.fixed, ...config.fixed }).filter(
      (key) => !isDeepStrictEqual(this.fixed[key], config.fixed[key]),
    );
    if (changed.length > 0) throw new InvalidArgumentError(`A change to ${changed.join(' or ')} needs a restart.`);
    if (this.isStopping) return;

    const kept = new Set(namesIn(config));
    const dropped = namesIn(old).filter((name) => !kept.has(name));
    for (const name of dropped) scheduler.forget(name);
    for (const name of old.handlers.keys()) if (!config.handlers.has(name)) scheduler.forgetHandler(name);
    applyConfig(scheduler, config, true);
    this.config = config;
    // A store keeps a job that has left the file, as it would over a restart.
    if (config.scheduler.backend === undefined) {
      for (const name of dropped) if (await scheduler.get(name)) await scheduler.remove(name);
    }
    await this.start('reloaded');
  }

  stop(timeout = this.stopTimeout): Promise<void> {
    this.isStopping = true;
    return this.halt(timeout);
  }

  private async halt(timeout: number | undefined): Promise<void> {
    if ((await this.scheduler.stop({ timeout })).interrupted.length > 0) this.hasAborted ||= this.isStopping;
  }
}

async function openDashboard(scheduler: Scheduler, { dashboard, readOnly }: RunOptions, log: Log): Promise<void> {
  const { serveDashboard } = await import('../dashboard/index.js');
  const { url } = await serveDashboard(scheduler, { port: dashboard === true ? undefined : dashboard, readOnly });
  log.say('dashboard', `dashboard at ${url}`, { url });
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
      .then(() => service?.reload())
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
        log.say('stopping', 'stopping: waiting for runs in flight; a second signal stops at once');
        service.stop().then(() => signals === 1 && resolve(service?.hasAborted ? 1 : 0), reject);
      } else {
        void Promise.race([service.stop(0), sleep(LAST_WORDS)]).finally(() => resolve(128 + constants.signals[signal]));
      }
    };
    process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
    reloading = readConfig(file)
      .then(async (config) => {
        service = new Service(file, config, log, stopTimeout);
        // A port that is taken stops the command before any job has run.
        if (options.dashboard !== undefined) await openDashboard(service.scheduler, options, log);
        await service.start('started');
      })
      .catch(reject);
    void stayAlive();
  });
}

/** A signal handler holds no process open, and a file with nothing to run now may be reloaded. */
async function stayAlive(): Promise<never> {
  for (;;) await sleep(DAY);
}
