import { checkBoolean, checkInteger, checkOptions } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import type { Policy } from '../policies/interfaces.js';
import type { PolicyData } from '../policies/json/plain-data.js';
import { namedZoneOf } from '../policies/named-zone.js';
import { noTimeAtAll } from '../runs/planner.js';
import { sleep } from '../time/clock.js';
import type { Instant } from '../time/instant.js';
import { toPeriod, toTimeIn } from '../time/local-time.js';
import { toNamedZone } from '../time/zone-names.js';
import type { Zone } from '../time/zone.js';
import { countingFrom, create, createMany, readPolicy, readTransaction, refuseTransaction } from './creation.js';
import type { Engine } from './engine/assemble.js';
import {
  checkOptionNames,
  type CreateOptions,
  type JobSettings,
  SETTING_NAMES,
  toStoredData,
  toStoredOptions,
  type TransactionOptions,
} from './job-options.js';
import type { Change } from './model/change.js';
import { dropMember, remove } from './model/declare.js';
import { cancel, openWaitingSlot, reschedule, setPaused, settleSlots, update } from './model/edits.js';
import { type HistoryEntry, ALL_HISTORY, toHistoryEntry } from './model/history.js';
import { exists, type Job, queueOf } from './model/job.js';
import { checkJobName } from './model/names.js';
import { PolicyRef } from './model/policy-ref.js';
import { isOutstanding, requestBackfill, requestRun } from './model/requests.js';
import { reconsiderMembers } from './model/revise.js';
import type { Definition } from './model/spec.js';
import { rangesToBackfill } from './queries/backfill.js';
import { explain, type Explanation } from './queries/explain.js';
import { type JobInfo, type Subject, toJobInfo, withGroups } from './queries/job-info.js';
import { type JobPage, type ListOptions, listSubjects } from './queries/list.js';
import { lineWaitsOf } from './queries/waits.js';
import { notFound } from './registry.js';
import { namePages } from './store/read-all.js';
import type { Transaction } from './store/store.js';

/** What `update` takes. Null puts an option back to its default. */
export type JobChanges = { [Name in keyof JobSettings]?: JobSettings[Name] | null };

export interface RequestOptions {
  /** Resolves when the runs have ended, and not as soon as they are asked for. Default: false. */
  wait?: boolean;
}

export interface BackfillOptions extends RequestOptions {
  from: Instant;
  until: Instant;
  /** Also runs slots from the job's lifetime that its history no longer covers, though they may have succeeded. */
  force?: boolean;
}

const LOOK_AGAIN_AFTER = 50;

/** The calls that look at and change stored jobs. They are the same on every store, started or not. */
export abstract class JobManager {
  readonly #engine: Engine;

  /** @internal */
  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** Waits until every job added so far is stored. */
  async flush(): Promise<void> {
    await this.#engine.connection.flush();
    await this.#engine.lifecycle.settled();
  }

  /** One page of jobs, groups and members. */
  async list(options: ListOptions = {}): Promise<JobPage> {
    await this.#engine.connection.flush();
    const { subjects, cursor } = await listSubjects(this.#engine.store, options);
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
    const limit = checkInteger('limit', options.limit ?? ALL_HISTORY);
    await this.#require(name);
    return (await this.#engine.store.history(name, limit)).map((entry) => toHistoryEntry(name, entry));
  }

  /**
   * Why the job did or did not run at this time.
   *
   * @param options - `timeZone` is the zone of the message, and of a time with no offset. Default: the schedule's, or else UTC.
   */
  async explain(name: string, time: Instant, options: { timeZone?: string } = {}): Promise<Explanation> {
    const { store, registry } = this.#engine;
    checkOptions('explain', options, ['timeZone']);
    const zone = toNamedZone(options.timeZone) ?? null;
    const { job, timedBy } = await this.#require(name);
    const instant = toTimeIn('The time', time, zone ?? (() => this.#zoneOf(timedBy)));
    const history = await store.history(name, ALL_HISTORY);
    const timerHistory = timedBy === job ? history : await store.history(timedBy.name, ALL_HISTORY);
    const workers = await this.#engine.workers();
    const inLine = (await lineWaitsOf(store, [timedBy])).get(timedBy.name);
    const isFull = workers.areFull(queueOf(timedBy));
    const evidence = {
      job,
      timedBy,
      history,
      timerHistory,
      policy: registry.policyFor(timedBy),
      isUp: workers.alive.size > 0,
      waitsFor: isFull && (inLine?.unattendedFor ?? 1) > 0 ? 'concurrency' : (inLine?.heldBy ?? null),
      now: store.clock.now(),
      zone,
    } as const;
    return explain(evidence, instant);
  }

  /** Makes a job from data alone. Its code is whatever was given to `define` under the name `handler`. */
  async create(name: string, options: CreateOptions, where: TransactionOptions = {}): Promise<void> {
    await create(this.#engine, name, options, where);
  }

  /** As `create`, for many jobs. If one is refused none is stored, and the error's `path` starts with its index. */
  async createMany(jobs: readonly (CreateOptions & { name: string })[], where: TransactionOptions = {}): Promise<void> {
    await createMany(this.#engine, jobs, where);
  }

  /** Changes `data` and options. The change lasts until the code that adds the job changes the same one. */
  update(name: string, changes: JobChanges): Promise<void>;
  async update(name: string, changes: JobChanges, extra?: unknown): Promise<void> {
    refuseTransaction('update', extra);
    checkOptionNames('job', changes, SETTING_NAMES);
    const { data, ...given } = changes;
    const resets = Object.entries(given).filter(([, value]) => value === null || value === Infinity);
    const checked = toStoredOptions(Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null)));
    const options = { ...Object.fromEntries(resets.map(([key]) => [key, null])), ...checked };
    const newData = data === undefined ? {} : { data: toStoredData(data, this.#engine.isDurable) };
    await this.#editAndTellGroup(name, (change) => {
      checkOptionNames(change.job.spec.declared.kind, changes, SETTING_NAMES);
      update(change, options, newData);
    });
  }

  /** Follows another policy from now. It lasts until the policy in code changes. */
  reschedule(name: string, policy: Policy | PolicyData): Promise<void>;
  async reschedule(name: string, policy: Policy | PolicyData, extra?: unknown): Promise<void> {
    refuseTransaction('reschedule', extra);
    const engine = this.#engine;
    const given = readPolicy(engine, checkJobName('The name', name), policy);
    if (!engine.connection.knowsTime) await engine.connection.open();
    // The time of the call, so that a slot which comes while the store is busy is not lost.
    const since = countingFrom(given, engine.store.clock.now(), -1);
    if (since === null) throw noTimeAtAll(engine.store.clock.now());
    await this.#edit(name, (change) => {
      const { group } = change.job.spec.declared;
      if (group !== null)
        throw new InvalidArgumentError(`${show(name)} runs when its group does. Reschedule ${show(group)}.`);
      reschedule(change, PolicyRef.of(given), Math.min(since, change.now), engine.isDurable);
    });
  }

  /** Runs no more slots, retries or backfill until `resume`. An attempt in flight finishes. */
  pause(name: string): Promise<void>;
  async pause(name: string, extra?: unknown): Promise<void> {
    refuseTransaction('pause', extra);
    await this.#editAndTellGroup(name, (change) => setPaused(change, true));
  }

  /** Counts from now: slots that passed during the pause do not run. */
  resume(name: string): Promise<void>;
  async resume(name: string, extra?: unknown): Promise<void> {
    refuseTransaction('resume', extra);
    await this.#editAndTellGroup(name, (change) => setPaused(change, false));
  }

  /** Aborts the job's runs in whichever process, and drops its retries and requested runs. The schedule goes on. */
  cancel(name: string): Promise<void>;
  async cancel(name: string, extra?: unknown): Promise<void> {
    refuseTransaction('cancel', extra);
    const { group } = (await this.#require(name)).job.spec.declared;
    // A member's requests are its group's. They go first, or the next would start as soon as the run had ended.
    if (group !== null) await this.#engine.edits.apply(group, (change) => cancel(change, name));
    const isUp = await this.#hasLiveWorker();
    await this.#editAndTellGroup(name, (change) => {
      if (isUp) openWaitingSlot(change);
      cancel(change);
    });
  }

  /** Deletes a job and its history, or a group and its members. An attempt in flight finishes. */
  async remove(name: string, where: TransactionOptions = {}): Promise<void> {
    const transaction = readTransaction(this.#engine, 'remove', where);
    // This process would drop the job's code, and could not know to take it back after a rollback.
    if (transaction && this.#engine.registry.jobs.has(name))
      throw new InvalidArgumentError(
        `${show(name)} was added by this process's code, so it cannot be removed in a transaction.`,
      );
    if ((await this.#remove([checkJobName('The name', name)], null, transaction)) === 0) throw notFound(name);
  }

  /** Removes every job whose name starts with `prefix`, and gives how many that was. */
  removeMany(options: { prefix: string }): Promise<number>;
  async removeMany(options: { prefix: string }, extra?: unknown): Promise<number> {
    refuseTransaction('removeMany', extra);
    const { store, connection } = this.#engine;
    checkOptions('removeMany', options, ['prefix']);
    const prefix = checkJobName('prefix', options.prefix);
    await connection.flush();
    let count = 0;
    for await (const names of namePages(store, { prefix })) count += await this.#remove(names, null);
    return count;
  }

  /** Asks for one extra run, as soon as the job is free, even if it is paused. It does not count toward `maxCount`. */
  async runNow(name: string, options: RequestOptions = {}): Promise<void> {
    checkOptions('runNow', options, ['wait']);
    const wait = checkBoolean('wait', options.wait ?? false);
    const asked = await this.#edit(name, (change) => change.job.spec.declared.group ?? requestRun(change, undefined));
    // A member's runs are made by its group.
    const [owner, number] =
      typeof asked === 'number' ? [name, asked] : [asked, await this.#edit(asked, (group) => requestRun(group, name))];
    if (wait) await this.#waitFor(owner, number);
  }

  /** Asks for a run of each past slot in the period that is not on record as succeeded, and gives how many that is. */
  async backfill(name: string, options: BackfillOptions): Promise<number> {
    const { store, registry } = this.#engine;
    checkOptions('backfill', options, ['from', 'until', 'wait', 'force']);
    const [wait, force] = [checkBoolean('wait', options.wait ?? false), checkBoolean('force', options.force ?? false)];
    const { timedBy } = await this.#require(name);
    const { from, until } = toPeriod('backfill', { from: options.from, until: options.until }, () =>
      this.#zoneOf(timedBy),
    );
    const owner = timedBy.name;
    const period = { from, until: Math.min(until, this.#engine.store.clock.now()) };
    const isUp = await this.#hasLiveWorker();
    for (;;) {
      const requestCount = await this.#edit(owner, (change) => {
        settleSlots(change, period.until, isUp);
        return change.job.progress.requestCount;
      });
      const subject = await this.#require(name);
      const history = await store.history(name, ALL_HISTORY);
      const { ranges, count } = rangesToBackfill(subject, registry.policyFor(subject.timedBy), history, period, force);
      if (count === 0) return 0;
      const request = {
        ranges,
        policy: subject.timedBy.spec.policy as PolicyRef,
        member: owner === name ? undefined : name,
      };
      // Another backfill that got in meanwhile may hold the same slots.
      const number = await this.#edit(
        owner,
        (change) => change.job.progress.requestCount === requestCount && requestBackfill(change, request),
      );
      if (number === false) continue;
      if (wait) await this.#waitFor(owner, number);
      return count;
    }
  }

  /**
   * Drops this process's code for a job, and leaves what is stored. A member leaves its group.
   *
   * @internal
   */
  forget(name: string): void {
    const { registry, declarer } = this.#engine;
    const group = registry.jobs.get(registry.delete(name)?.definition.group ?? '');
    if (group === undefined) return;
    group.definition = { ...group.definition, members: group.definition.members.filter((member) => member !== name) };
    declarer.declare(group);
  }

  /** @internal */
  forgetHandler(name: string): void {
    this.#engine.registry.handlers.delete(name);
    this.#engine.handlersChanged();
  }

  async #hasLiveWorker(): Promise<boolean> {
    return (await this.#engine.store.roster()).alive.length > 0;
  }

  #zoneOf(job: Job): Zone | undefined {
    const policy = this.#engine.registry.policyFor(job);
    return policy ? namedZoneOf(policy) : undefined;
  }

  #infoOf(subject: Subject): JobInfo {
    return toJobInfo(subject, this.#engine.registry.canRun(subject.job));
  }

  async #find(name: string): Promise<Subject | null> {
    const { store, connection } = this.#engine;
    checkJobName('The name', name);
    await connection.flush();
    return (await withGroups(store, await store.read([name])))[0] ?? null;
  }

  async #require(name: string): Promise<Subject> {
    const subject = await this.#find(name);
    if (subject === null) throw notFound(name);
    return subject;
  }

  async #edit<Result>(name: string, step: (change: Change) => Result): Promise<Result> {
    checkJobName('The name', name);
    await this.#engine.connection.flush();
    const result = await this.#engine.edits.apply(name, (change) => {
      if (!exists(change.job)) throw notFound(name);
      return step(change);
    });
    await this.#engine.lifecycle.settled();
    return result;
  }

  /** A group that is waiting on a member must hear of a change to that member. */
  async #editAndTellGroup(name: string, step: (change: Change) => void): Promise<void> {
    const group = await this.#edit(name, (change) => {
      step(change);
      return change.job.spec.declared.group;
    });
    if (group === null) return;
    await this.#engine.edits.apply(group, reconsiderMembers);
    await this.#engine.lifecycle.settled();
  }

  /** @param group - If given, only jobs that are still its members are removed. */
  async #remove(names: readonly string[], group: string | null, transaction?: Transaction): Promise<number> {
    const { registry, declarer, connection, edits } = this.#engine;
    const registered = names.map((name) => registry.jobs.get(name));
    const removed: (Definition | undefined)[] = [];
    await connection.flush();
    const step = (change: Change, index: number): void => {
      const { declared } = change.job.spec;
      removed[index] = exists(change.job) && (group === null || declared.group === group) ? declared : undefined;
      if (removed[index]) remove(change);
    };
    await edits.applyAll(names, step, { transaction });

    let count = 0;
    for (const [index, name] of names.entries()) {
      const [declared, replacement] = [removed[index], registry.jobs.get(name)];
      if (declared === undefined) continue;
      // A job that was added under this name after the call stays.
      if (replacement && replacement !== registered[index]) declarer.declare(replacement);
      else this.forget(name);
      if (declared.group !== null && group === null)
        await edits.apply(declared.group, (change) => dropMember(change, name), { transaction });
      count += 1 + (declared.kind === 'group' ? await this.#remove(declared.members, name, transaction) : 0);
    }
    await connection.flush();
    return count;
  }

  /** A job that has gone has no runs left: `retention` may delete it as soon as the last has ended. */
  async #waitFor(name: string, request: number): Promise<void> {
    const { lifecycle } = this.#engine;
    const { stops } = lifecycle;
    while (stops === lifecycle.stops) {
      const subject = await this.#find(name);
      if (subject === null || !isOutstanding(subject.job, request)) return;
      await sleep(LOOK_AGAIN_AFTER);
    }
  }
}
