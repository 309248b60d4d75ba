// What an operator can do to a job, from the page or the command line. Each says what really came of it.
import { show } from '../errors/show.js';
import type { Policy } from '../policies/interfaces.js';
import type { BackfillOptions, JobChanges } from '../scheduler/management.js';
import type { JobInfo } from '../scheduler/queries/job-info.js';
import { notFound } from '../scheduler/registry.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import type { Period } from '../time/instant.js';
import { counted, ONLY_LATEST_SLOT, sentences } from './english.js';

const isHeld = ({ state }: JobInfo): boolean => state === 'paused' || state === 'disabled';

export async function requireJob(scheduler: Scheduler, name: string): Promise<JobInfo> {
  const job = await scheduler.get(name);
  if (job === null) throw notFound(name);
  return job;
}

export function runsLeft({ options, triggerCount }: JobInfo): number {
  return Math.max((options.maxCount ?? Infinity) - triggerCount, 0);
}

export class Actions {
  constructor(
    private readonly scheduler: Scheduler,
    private readonly name: string,
  ) {}

  async pause(): Promise<string> {
    await this.scheduler.pause(this.name);
    return sentences(`${this.name} is paused.`, (await this.job()).running && 'The run in flight goes on.');
  }

  async resume(): Promise<string> {
    const { state } = await this.job();
    await this.scheduler.resume(this.name);
    const job = await this.job();
    const hold = await this.hold(job);
    if (hold !== null) return `${this.name} still does not run, because ${hold}.`;
    const outcome = state === 'paused' || state === 'faulted' ? 'is resumed' : 'was not paused';
    return sentences(`${this.name} ${outcome}.`, await this.obstacle(job));
  }

  /** @param cancelsRun - Whether to tell a run in flight to stop. */
  async remove(cancelsRun = false): Promise<string> {
    const { running } = await this.job();
    if (running && cancelsRun) await this.scheduler.cancel(this.name);
    await this.scheduler.remove(this.name);
    const ofRun = cancelsRun ? 'Its run is told to stop.' : 'A run in flight goes on to its end.';
    return sentences(`${this.name} is removed.`, running && ofRun);
  }

  async retry(): Promise<string> {
    if (!(await this.scheduler.retry(this.name))) return `${this.name} has nothing to run again. ${ONLY_LATEST_SLOT}`;
    return sentences(`${this.name} will run again.`, await this.reasonToWait(await this.job()));
  }

  async runNow(): Promise<string> {
    const job = await this.job();
    const [lack, though] = [await this.lack(job), isHeld(job) ? `, though it is ${job.state}` : ''];
    await this.scheduler.runNow(this.name);
    const isOwnRunToCome = job.retry !== null || (job.isOneOff && (job.running || job.nextTriggerTime !== null));
    return sentences(
      lack ? `A run of ${this.name} is asked for. ${lack}` : `${this.name} will run as soon as it is free${though}.`,
      isOwnRunToCome && 'This is an extra run, with an id of its own. The run that it already had is still made.',
    );
  }

  async cancel(): Promise<string> {
    const { runs, requested } = await this.scheduler.inspector.jobActivity(this.name);
    await this.scheduler.cancel(this.name);
    const has = (wanted: string): boolean => runs.some(({ state }) => state === wanted);
    const waiting = requested + runs.filter(({ state }) => state === 'queued').length;
    return sentences(
      has('running') && `The run of ${this.name} is told to stop. It ends as cancelled when its handler returns.`,
      has('retrying') && `The retry of ${this.name} is cancelled. History keeps the error of its last attempt.`,
      !has('running') && !has('retrying') && `${this.name} had no run in flight.`,
      waiting > 0 && `${counted(waiting, 'waiting run')} ${waiting === 1 ? 'is' : 'are'} dropped.`,
    );
  }

  async backfill(period: Period & Pick<BackfillOptions, 'force'>): Promise<string> {
    const job = await this.job();
    const count = await this.scheduler.backfill(this.name, period);
    if (count === 0)
      return `${this.name} has nothing to run then: any past slot of its present schedule in that time has succeeded, or is already waiting to run.`;
    const slots = `${counted(count, 'slot')} of ${this.name}`;
    const wait = await this.reasonToWait(job);
    return sentences(
      wait === null ? `${slots} will run.` : `${slots} ${count === 1 ? 'is' : 'are'} waiting. ${wait}`,
      period.from < +job.addedTime && 'The period begins before the job existed.',
    );
  }

  async reschedule(policy: Policy): Promise<string> {
    await this.scheduler.reschedule(this.name, policy);
    return this.saved(`The schedule of ${this.name} is saved.`);
  }

  async update(changes: JobChanges): Promise<string> {
    if (Object.keys(changes).length === 0) return 'Nothing was changed.';
    await this.scheduler.update(this.name, changes);
    return this.saved(`The changes to ${this.name} are saved.`);
  }

  async saved(message: string): Promise<string> {
    return sentences(message, await this.obstacle(await this.job()));
  }

  /** Why the job's slots will not run, if they will not. */
  async obstacle(job: JobInfo): Promise<string | null> {
    const hold = await this.hold(job);
    if (hold !== null) return `It does not run while ${hold}.`;
    if (runsLeft(job) === 0)
      return `It has had all the runs that its maxCount allows, so no slot runs until you raise that.`;
    if (job.state === 'finished') return 'It has no slot left.';
    return job.state === 'faulted' ? 'Its policy is at fault, so it has no next slot.' : this.lack(job);
  }

  private job(): Promise<JobInfo> {
    return requireJob(this.scheduler, this.name);
  }

  /** Why a slot that has been asked for will not run yet, if it will not. */
  private async reasonToWait(job: JobInfo): Promise<string | null> {
    const hold = await this.hold(job);
    return hold === null ? this.lack(job) : `Nothing runs while ${hold}.`;
  }

  private async hold(job: JobInfo): Promise<string | null> {
    const { state, group } = job;
    if (!isHeld(job)) return null;
    const isOfGroup = group !== null && (await this.scheduler.get(group))?.state === state;
    return `${isOfGroup ? `its group ${show(group)}` : 'it'} is ${state}`;
  }

  private async lack(job: JobInfo): Promise<string | null> {
    const members = await Promise.all(job.members.map((member) => this.scheduler.get(member)));
    // The members of a paused group all read as paused, whatever their own state.
    if (job.kind === 'group' && !isHeld(job) && members.every((member) => member === null || isHeld(member)))
      return 'None of its members is active, so nothing will run.';
    const workers = await this.scheduler.workers();
    if (workers.count === 0) return 'No scheduler is started, so nothing runs until one is.';
    return workers.canRun(job) ? null : 'No started process has its code, so it cannot run until one does.';
  }
}
