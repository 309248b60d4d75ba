import { Alarm, type AlarmOwner, type AlarmSettings } from '../../time/alarm.js';
import { overrunTime } from '../model/overrun.js';
import { logProblem, overrunning } from '../queries/problems.js';
import type { Engine } from './engine.js';
import type { Execution } from './execution.js';

// A blocking handler gives the timer no chance, so an attempt that took this long is looked at when it ends.
const WORTH_A_LOOK = 20;

/** Warns of a run in this process that is still going at its next slot. One timer serves all the runs. */
export class OverrunWatch implements AlarmOwner {
  private readonly alarm: Alarm = new Alarm(this);
  private alarmTime = Infinity;
  /** How many executions have an `overrunsAt`. */
  private watched = 0;
  /** The jobs that have been warned of. Each is warned of again only after a run of it has ended in time. */
  private readonly warned = new Set<string>();

  constructor(private readonly engine: Engine) {}

  get settings(): AlarmSettings {
    return { clock: this.engine.store.clock, unref: true };
  }

  watch(execution: Execution): void {
    const time = this.timeFor(execution);
    if (time === null) return;
    execution.overrunsAt = time;
    this.watched++;
    if (time < this.alarmTime) this.setAlarm(time);
  }

  ended(execution: Execution): void {
    const { name, run, endTime, hasSucceeded, job } = execution;
    if (execution.overrunsAt !== null) this.unwatch(execution);
    if (this.warned.size === 0 && endTime - (run.startTime ?? endTime) < WORTH_A_LOOK) return;
    const time = this.timeFor(execution) ?? Infinity;
    if (time < endTime) this.warn(execution, time);
    else if (hasSucceeded || job.spec.rules.retry === null) this.warned.delete(name);
  }

  ring(now: number): void {
    let next = Infinity;
    for (const execution of this.engine.worker.executions.all()) {
      const time = execution.overrunsAt ?? Infinity;
      if (time > now) next = Math.min(next, time);
      else {
        this.unwatch(execution);
        if (!execution.isOver) this.warn(execution, time);
      }
    }
    this.setAlarm(next);
  }

  clockSetBack(): void {
    this.ring(this.engine.now());
  }

  private unwatch(execution: Execution): void {
    execution.overrunsAt = null;
    if (--this.watched === 0) this.setAlarm(Infinity);
  }

  private timeFor({ job, run }: Execution): number | null {
    return overrunTime(job, run, this.engine.registry.policyFor(job));
  }

  private warn(execution: Execution, time: number): void {
    const { name, run, view } = execution;
    if (this.warned.has(name)) return;
    this.warned.add(name);
    logProblem(this.engine.settings.logger, overrunning(name, run, time), { runId: view.id });
  }

  private setAlarm(time: number): void {
    this.alarmTime = time;
    if (time === Infinity) this.alarm.disarm();
    else this.alarm.arm(time, this.engine.now());
  }
}
