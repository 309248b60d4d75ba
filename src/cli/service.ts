import { isDeepStrictEqual } from 'node:util';
import { applyConfig, namesIn } from '../config/apply.js';
import type { Config } from '../config/config.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { Scheduler, type SchedulerModule } from '../scheduler/scheduler.js';
import { realClock } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import type { Log } from './log.js';

const LOOK_AGAIN_AFTER = 5 * SECOND;

/** A scheduler that follows a file. */
export class Service {
  readonly scheduler: Scheduler;
  /** Whether a stop has had to abort a run. */
  hasAborted = false;
  /** Copied before the modules get their options, which they may fill in. */
  private readonly fixed: Config['fixed'];
  private isStopping = false;
  private isRunning = false;
  private retirementTimer: unknown;

  constructor(
    private readonly file: string,
    private config: Config,
    private readonly log: Log,
    private readonly stopTimeout: number | undefined,
    ownModules: readonly SchedulerModule[] = [],
  ) {
    const modules = [...(config.scheduler.modules ?? []), ...ownModules];
    this.fixed = structuredClone(config.fixed);
    this.scheduler = new Scheduler({ ...config.scheduler, modules, logger: log.logger });
    log.follow(this.scheduler);
    this.apply(config, false);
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
    await this.keepRetiring();
  }

  async reload(config: Config): Promise<void> {
    const { scheduler, config: old } = this;
    const changed = Object.keys({ ...this.fixed, ...config.fixed }).filter(
      (key) => !isDeepStrictEqual(this.fixed[key], config.fixed[key]),
    );
    if (changed.length > 0) throw new InvalidArgumentError(`A change to ${changed.join(' or ')} needs a restart.`);
    if (this.isStopping) return;

    const kept = new Set(namesIn(config));
    for (const name of namesIn(old)) if (!kept.has(name)) scheduler.forget(name);
    for (const name of old.handlers.keys()) if (!config.handlers.has(name)) scheduler.forgetHandler(name);
    this.apply(config, true);
    await this.start('reloaded');
  }

  stop(timeout = this.stopTimeout): Promise<void> {
    this.isStopping = true;
    return this.halt(timeout);
  }

  /** Disables the jobs that have left the file. It says whether another process is still running any of them. */
  async retire(): Promise<boolean> {
    const { retired, isAnyLeft } = await this.scheduler.retireJobsOf(this.config.fileName ?? '');
    for (const name of retired) this.log.say('disabled', `${name} has left ${this.file}, so it is disabled`, { name });
    return isAnyLeft;
  }

  /** During a deploy, a process with the old file keeps its jobs until it has gone. */
  private async keepRetiring(): Promise<void> {
    realClock.clearTimeout(this.retirementTimer);
    if (this.isStopping || !this.isRunning) return;
    // The scheduler reports a store that is failing.
    if (await this.retire().catch(() => true))
      this.retirementTimer = realClock.setTimeout(() => this.keepRetiring(), LOOK_AGAIN_AFTER);
  }

  private apply(config: Config, replace: boolean): void {
    for (const warning of config.warnings) this.log.warn(warning);
    applyConfig(this.scheduler, config, replace);
    this.config = config;
  }

  private async halt(timeout: number | undefined): Promise<void> {
    if ((await this.scheduler.stop({ timeout })).interrupted.length > 0) this.hasAborted ||= this.isStopping;
  }
}
