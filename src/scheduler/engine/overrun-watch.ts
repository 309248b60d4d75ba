import { Alarm, type AlarmOwner, type AlarmSettings } from '../../time/alarm.js';
import type { Clock } from '../../time/clock.js';
import type { Logger } from '../logger.js';
import { overrunTime } from '../model/overrun.js';
import { logProblem, overrunning } from '../queries/problems.js';
import type { Registry } from '../registry.js';
import type { Execution } from './execution.js';

// A blocking handler gives the timer no chance, so an attempt that took this long is looked at when it ends.
const WORTH_A_LOOK = 20;

/** Warns of a run in this process that is still going at its next slot. One timer serves all the runs. */
export class OverrunWatch implements AlarmOwner {
  readonly settings: AlarmSettings;
  private readonly alarm: Alarm = new Alarm(this);
  private alarmTime = Infinity;
  /** When each is to be warned of, if it is still going. */
  private readonly overrunTimes = new Map<Execution, number>();
  /** The jobs that have been warned of. Each is warned of again only after a run of it has begun and ended in time. */
  private readonly warned = new Set<string>();

  constructor(
    clock: Clock,
    private readonly registry: Pick<Registry, 'policyFor' | 'rulesFor'>,
    private readonly logger: Logger,
  ) {
    this.settings = { clock, unref: true };
  }

  watch(execution: Execution): void {
    const time = this.timeFor(execution);
    if (time === Infinity) return;
    this.overrunTimes.set(execution, time);
    if (time < this.alarmTime) this.setAlarm(time);
  }

  ended(execution: Execution): void {
    const { name, run, endTime, outcome, job } = execution;
    if (this.overrunTimes.delete(execution) && this.overrunTimes.size === 0) this.setAlarm(Infinity);
    if (!execution.hasBegun || (this.warned.size === 0 && endTime - (run.startTime ?? endTime) < WORTH_A_LOOK)) return;
    const time = this.timeFor(execution);
    const endsRun = outcome === 'succeeded' || this.registry.rulesFor(job).retry === null;
    if (time < endTime) this.warn(execution, time);
    else if (endsRun && run.late === undefined) this.warned.delete(name);
  }

  ring(now: number): void {
    let next = Infinity;
    for (const [execution, time] of this.overrunTimes) {
      if (time > now) next = Math.min(next, time);
      else {
        this.overrunTimes.delete(execution);
        this.warn(execution, time);
      }
    }
    this.setAlarm(next);
  }

  clockSetBack(): void {
    this.ring(this.settings.clock.now());
  }

  private timeFor({ job, run }: Execution): number {
    return overrunTime(job, run, this.registry.policyFor(job)) ?? Infinity;
  }

  private warn({ name, run, view }: Execution, time: number): void {
    if (this.warned.has(name)) return;
    this.warned.add(name);
    logProblem(this.logger, overrunning(name, run, time), { runId: view.id });
  }

  private setAlarm(time: number): void {
    this.alarmTime = time;
    if (time === Infinity) this.alarm.disarm();
    else this.alarm.arm(time, this.settings.clock.now());
  }
}
