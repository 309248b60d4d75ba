import { Alarm, type AlarmOwner, type AlarmSettings } from '../../time/alarm.js';
import { overrunTime } from '../model/overrun.js';
import { logProblem, overrunning } from '../queries/problems.js';
import type { Engine } from './engine.js';
import type { Execution } from './execution.js';

/** Warns of a run in this process that is still going at its next slot. One timer serves all the runs. */
export class OverrunWatch implements AlarmOwner {
  private readonly alarm: Alarm = new Alarm(this);
  private alarmTime = Infinity;
  private readonly watched = new Map<Execution, number>();
  /** The jobs that have been warned of. Each is warned of again only after a run of it has ended in time. */
  private readonly warned = new Set<string>();
  private readonly overran = new WeakSet<Execution>();

  constructor(private readonly engine: Engine) {}

  get settings(): AlarmSettings {
    return { clock: this.engine.store.clock, unref: true };
  }

  watch(execution: Execution): void {
    const { job, run } = execution;
    const time = overrunTime(job, run, this.engine.registry.policyFor(job));
    if (time === null) return;
    this.watched.set(execution, time);
    if (time < this.alarmTime) this.setAlarm(time);
  }

  ended(execution: Execution): void {
    if (this.warned.size > 0 && !this.overran.has(execution)) this.warned.delete(execution.name);
    if (this.watched.size > 0 && this.watched.delete(execution) && this.watched.size === 0) this.setAlarm(Infinity);
  }

  ring(now: number): void {
    let next = Infinity;
    for (const [execution, time] of this.watched) {
      if (time > now) next = Math.min(next, time);
      else if (this.watched.delete(execution) && !execution.isOver) this.warn(execution, time);
    }
    this.setAlarm(next);
  }

  clockSetBack(): void {
    this.ring(this.engine.now());
  }

  private warn(execution: Execution, time: number): void {
    const { name, run, view } = execution;
    this.overran.add(execution);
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
