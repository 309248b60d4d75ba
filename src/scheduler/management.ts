import { checkBoolean, checkInteger, checkOptions, hasMethod, isRecord } from '../errors/checks.js';
import { InvalidArgumentError, NoHandlerError } from '../errors/errors.js';
import { toJsonValue } from '../errors/json.js';
import { show } from '../errors/show.js';
import { suggest } from '../errors/suggest.js';
import { askSchedule, checkPolicy, isSchedule } from '../policies/ask.js';
import { policyFromJSON } from '../policies/json/from-json.js';
import type { Policy } from '../policies/interfaces.js';
import { type PolicyData, toPolicyData } from '../policies/json/plain-data.js';
import { noTimeAtAll } from '../runs/planner.js';
import { sleep } from '../time/clock.js';
import { type Instant, toPeriod, toTime } from '../time/instant.js';
import {
  checkJobName,
  checkOptionNames,
  DECLARE_NAMES,
  type DeclareOptions,
  type JobSettings,
  readRevision,
  SETTING_NAMES,
  toStoredOptions,
} from './job-options.js';
import { slotsToBackfill } from './queries/backfill.js';
import { explain, type Explanation } from './queries/explain.js';
import { type JobInfo, type Subject, subjectOf, toJobInfo } from './queries/job-info.js';
import { type JobPage, type ListOptions, listSubjects } from './queries/list.js';
import type { Change } from './records/edits.js';
import { type HistoryEntry, MAX_HISTORY, toHistoryEntry } from './records/history.js';
import { PolicyRef } from './records/policy-ref.js';
import { slotsLeft } from './records/progress.js';
import { NOTHING, type Request } from './records/spec.js';
import { duplicate, notFound } from './registry.js';
import type { Coordinator } from './coordinator.js';

export interface CreateOptions<Data = unknown> extends DeclareOptions<Data> {
  /** A name given to `define`. */
  handler: string;
  policy: Policy | PolicyData;
}

/** What `update` takes. Null puts an option back to its default. */
export type JobChanges = { [Name in keyof JobSettings]?: JobSettings[Name] | null };

export interface RequestOptions {
  /** Resolves when the runs have ended, and not as soon as they are asked for. Default: false. */
  wait?: boolean;
}

const LOOK_AGAIN_AFTER = 50;

/** The calls that look at and change stored jobs. They are the same on every backend, started or not. */
export abstract class JobManager {
  readonly #coordinator: Coordinator;

  /** @internal */
  constructor(coordinator: Coordinator) {
    this.#coordinator = coordinator;
  }

  /** Waits until every job added so far is stored. */
  flush(): Promise<void> {
    return this.#coordinator.flush();
  }

  /** One page of jobs, groups and members. */
  async list(options: ListOptions = {}): Promise<JobPage> {
    await this.flush();
    const { subjects, cursor } = await listSubjects(
      this.#coordinator.backend,
      options,
      this.#coordinator.workshop.now(),
    );
    return { jobs: subjects.map((subject) => this.#infoOf(subject)), cursor };
  }

  /** Null if there is no such job. */
  async get(name: string): Promise<JobInfo | null> {
    const subject = await this.#find(name);
    return subject && this.#infoOf(subject);
  }

  /** Newest first. */
  async history(name: string, options: { limit?: number } = {}): Promise<HistoryEntry[]> {
    checkOptions('history', options, ['limit']);
    const limit = checkInteger('limit', options.limit ?? MAX_HISTORY);
    await this.#require(name);
    return (await this.#coordinator.backend.history(name, limit)).map(toHistoryEntry);
  }

  /** Why the job did or did not run at this time. */
  async explain(name: string, time: Instant): Promise<Explanation> {
    const { backend, workshop } = this.#coordinator;
    const instant = toTime('The time', time);
    const subject = await this.#require(name);
    const history = await backend.history(name, MAX_HISTORY);
    const timerHistory =
      subject.timedBy === subject.spec ? history : await backend.history(subject.timedBy.name, MAX_HISTORY);
    return explain(
      { ...subject, history, timerHistory, policy: workshop.registry.policyFor(subject.timedBy), now: workshop.now() },
      instant,
    );
  }

  /** Makes a job from data alone. Its code is whatever was given to `define` under the name `handler`. */
  async create(name: string, options: CreateOptions): Promise<void> {
    const { backend, workshop } = this.#coordinator;
    checkJobName('The name', name);
    checkOptionNames('job', options, [...DECLARE_NAMES, 'handler', 'policy']);
    const handler = checkJobName('handler', options.handler);
    const { handlers } = workshop.registry;
    // With a store, the handler may be in another process.
    if (!backend.isDurable && !handlers.has(handler)) {
      throw new NoHandlerError(
        `No handler is named ${show(handler)}. ${handlers.size > 0 ? suggest(handler, [...handlers.keys()]) : 'Call define() first.'}`,
      );
    }
    if (workshop.registry.jobs.has(name)) throw duplicate(name);
    const definition = {
      kind: 'job',
      group: null,
      members: NOTHING,
      handler,
      revision: readRevision(options),
      policy: this.#toPolicyRef(options.policy),
      options: toStoredOptions(options),
      data: this.toStoredData(options.data),
    } as const;
    await this.#edit(name, {
      type: 'declare',
      definition,
      mustBeNew: !options.replace,
      restart: definition.policy.data === null,
    });
  }

  /** Changes `data` and options. The change lasts until the code that adds the job changes the same one. */
  async update(name: string, changes: JobChanges): Promise<void> {
    const subject = await this.#require(name);
    checkOptionNames(subject.spec.declared.kind, changes, SETTING_NAMES);
    const { data, ...given } = changes;
    const resets = Object.entries(given).filter(([, value]) => value === null || value === Infinity);
    const checked = toStoredOptions(Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null)));
    const options = { ...Object.fromEntries(resets.map(([key]) => [key, null])), ...checked };
    await this.#edit(name, { type: 'update', options, ...(data !== undefined && { data: this.toStoredData(data) }) });
    await this.#wakeGroupOf(subject);
  }

  /** Follows another policy from now. It lasts until the policy in code changes. */
  async reschedule(name: string, policy: Policy | PolicyData): Promise<void> {
    const { group } = (await this.#require(name)).spec.declared;
    if (group !== null)
      throw new InvalidArgumentError(`${show(name)} runs when its group does. Reschedule ${show(group)}.`);
    await this.#edit(name, { type: 'reschedule', policy: this.#toPolicyRef(policy) });
  }

  /** Runs no more slots or retries until `resume`. An attempt in flight finishes. */
  async pause(name: string): Promise<void> {
    await this.#edit(name, { type: 'pause', paused: true });
    await this.#wakeGroupOf(await this.#find(name));
  }

  /** Counts from now: slots that passed during the pause do not run. */
  async resume(name: string): Promise<void> {
    await this.#edit(name, { type: 'pause', paused: false });
  }

  /** Deletes a job and its history, or a group and its members. An attempt in flight finishes. */
  async remove(name: string): Promise<void> {
    const { workshop } = this.#coordinator;
    const registered = workshop.registry.jobs.get(name);
    const subject = await this.#require(name);
    const { spec } = subject;
    const members = await Promise.all(spec.declared.members.map((member) => this.#find(member)));
    const names = [
      name,
      ...members.flatMap((member) => (member?.spec.declared.group === name ? member.spec.name : [])),
    ];
    await workshop.editAll(names.map((name) => ({ name, change: { type: 'remove' } })));
    const replacement = workshop.registry.jobs.get(name);
    // A job that was added under this name after the call stays.
    if (replacement && replacement !== registered) this.#coordinator.declare(replacement);
    else for (const removed of names) this.forget(removed);
    await this.#wakeGroupOf(subject);
    await this.flush();
  }

  /** Asks for one extra run, as soon as the job is free, even if it is paused. It does not count toward `maxCount`. */
  async runNow(name: string, options: RequestOptions = {}): Promise<void> {
    checkOptions('runNow', options, ['wait']);
    await this.#request(await this.#require(name), 'runNow', [this.#coordinator.workshop.now()], options);
  }

  /** Asks for a run of each past slot in the period that is not on record as succeeded, and gives how many that is. */
  async backfill(name: string, options: RequestOptions & { from: Instant; until: Instant }): Promise<number> {
    const { backend, workshop } = this.#coordinator;
    checkOptions('backfill', options, ['from', 'until', 'wait']);
    const { from, until } = toPeriod('backfill', { from: options.from, until: options.until });
    // In this order, a slot that the schedule takes meanwhile shows in one or the other.
    const now = workshop.now();
    const subject = await this.#require(name);
    const history = await backend.history(name, MAX_HISTORY);
    const slots = slotsToBackfill(subject, workshop.registry.policyFor(subject.timedBy), history, { from, until }, now);
    if (slots.length > 0) await this.#request(subject, 'backfill', slots, options);
    return slots.length;
  }

  /**
   * Drops this process's code for a job, and leaves what is stored.
   *
   * @internal
   */
  forget(name: string): void {
    const group = this.#coordinator.workshop.registry.delete(name);
    if (group) this.#coordinator.declare(group);
  }

  /** @internal */
  forgetHandler(name: string): void {
    this.#coordinator.workshop.registry.handlers.delete(name);
  }

  protected toStoredData(data: unknown): unknown {
    return this.#coordinator.backend.isDurable ? toJsonValue('data', data) : data;
  }

  /** A group that is waiting for a member's retry must hear of a change to that member. */
  async #wakeGroupOf(subject: Subject | null): Promise<void> {
    if (subject?.standing.run && subject.timedBy !== subject.spec)
      await this.#coordinator.workshop.edit(subject.timedBy, { type: 'touch' });
  }

  #toPolicyRef(given: Policy | PolicyData): PolicyRef {
    const policy =
      isRecord(given) && !hasMethod(given, 'calcNextTime') && !hasMethod(given, 'nextAfter')
        ? policyFromJSON(given)
        : (given as Policy);
    checkPolicy('The policy', policy);
    if (this.#coordinator.backend.isDurable) policyFromJSON(toPolicyData(policy));
    const now = this.#coordinator.workshop.now();
    if (isSchedule(policy) && askSchedule(policy, now) === null) throw noTimeAtAll(now);
    return PolicyRef.of(policy);
  }

  #infoOf(subject: Subject): JobInfo {
    return toJobInfo(subject, this.#coordinator.workshop.registry.canRun(subject.spec));
  }

  async #find(name: string): Promise<Subject | null> {
    const { backend, workshop } = this.#coordinator;
    checkJobName('The name', name);
    await this.flush();
    const stored = await backend.read(name);
    const group = stored?.spec.declared.group ?? null;
    return stored && subjectOf(stored, group === null ? null : await backend.read(group), workshop.now());
  }

  async #require(name: string): Promise<Subject> {
    const subject = await this.#find(name);
    if (subject === null) throw notFound(name);
    return subject;
  }

  async #edit(name: string, change: Change): Promise<number> {
    const { workshop } = this.#coordinator;
    checkJobName('The name', name);
    // The time of the call, so that a slot which comes while storage is being opened is not lost.
    const time = workshop.now();
    await this.flush();
    const [result] = await workshop.editAll([{ name, change }], time);
    if (typeof result === 'number') return result;
    throw result === 'duplicate' ? duplicate(name) : notFound(name);
  }

  async #request(
    { spec, timedBy }: Subject,
    trigger: Request['trigger'],
    slots: number[],
    { wait = false }: RequestOptions,
  ): Promise<void> {
    checkBoolean('wait', wait);
    const request = { trigger, slots, member: timedBy === spec ? null : spec.name };
    const number = await this.#edit(timedBy.name, { type: 'request', request });
    for (const { stops } = this.#coordinator; wait && stops === this.#coordinator.stops;) {
      const progress = (await this.#find(timedBy.name))?.progress;
      if (progress?.id !== timedBy.id) throw notFound(spec.name);
      const isRunning = progress.request === number && progress.run !== null && progress.run.trigger !== 'schedule';
      if (slotsLeft({ ...request, number }, progress) === 0 && !isRunning) return;
      await sleep(LOOK_AGAIN_AFTER);
    }
  }
}
