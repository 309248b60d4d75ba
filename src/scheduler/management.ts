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
import { type BulkEdit, changeAll, checkNarrows } from './bulk.js';
import { createMany } from './create-many.js';
import { checkData, countingFrom, create, readPolicy } from './creation.js';
import type { DataFor, HandlerName } from './define-handler.js';
import { Editor } from './editor.js';
import type { Engine } from './engine/assemble.js';
import { commandOf } from './handler.js';
import { Inspector } from './inspector.js';
import {
  checkOptionNames,
  type CreateOptions,
  type JobSettings,
  SETTING_NAMES,
  toStoredData,
  toStoredOptions,
} from './job-options.js';
import { reschedule, setPaused, settleSlots, update } from './model/edits.js';
import { type HistoryEntry, ALL_HISTORY, toHistoryEntry } from './model/history.js';
import { type Job, queueOf } from './model/job.js';
import { checkJobName } from './model/names.js';
import { PolicyRef } from './model/policy-ref.js';
import { isOutstanding, requestBackfill, requestRun } from './model/requests.js';
import { rangesToBackfill } from './queries/backfill.js';
import { explain, type Explanation } from './queries/explain.js';
import { toSelection } from './queries/filter.js';
import { FILTER_NAMES, type JobFilter, type JobPage, type ListOptions } from './queries/job-filter.js';
import { type JobInfo, type Subject, toJobInfo } from './queries/job-info.js';
import { countJobs, listSubjects } from './queries/list.js';
import { entriesBefore, findRuns, type RunPage, type RunsOptions } from './queries/runs.js';
import { readStats, type StatsOptions, type StatsRow } from './queries/stats.js';
import { lineWaitsOf } from './queries/waits.js';
import type { Registrar } from './registrar.js';
import { notFound } from './registry.js';
import { retireJobsOf } from './retirement.js';
import { readTransaction, type TransactionOptions } from './transactions.js';

/** What `create` takes. With a handler from `defineHandler`, `data` must be of its type. */
export type NewJob<Handler = HandlerName> = Omit<CreateOptions, 'handler' | 'data'> & {
  handler: Handler;
} & DataFor<Handler>;

export interface HistoryOptions {
  limit?: number;
  /** Only the entries that are older than this one. */
  before?: HistoryEntry<Instant>;
}

/** What `update` takes. Null puts an option back to its default. */
export type JobChanges = { [Name in keyof JobSettings]?: JobSettings[Name] | null };

export interface RequestOptions extends TransactionOptions {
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

function readWait({ wait = false, transaction }: RequestOptions): boolean {
  if (wait && transaction !== undefined)
    throw new InvalidArgumentError(
      'wait cannot go with a transaction: the run does not start until that has committed.',
    );
  return checkBoolean('wait', wait);
}

/** The calls that look at and change stored jobs. They are the same on every store, started or not. */
export abstract class JobManager {
  readonly #engine: Engine;
  readonly #registrar: Registrar;
  /** For the calls that are in no transaction. */
  readonly #editor: Editor;

  /** @internal */
  constructor(engine: Engine, registrar: Registrar) {
    this.#engine = engine;
    this.#registrar = registrar;
    this.#editor = new Editor(engine, registrar);
  }

  /** @internal */
  get inspector(): Inspector {
    return new Inspector(this.#engine, this.#editor);
  }

  /** Waits until every job added so far is stored. */
  async flush(): Promise<void> {
    await this.#engine.connection.flush();
    await this.#engine.lifecycle.settled();
  }

  /** One page of jobs, groups and members. */
  async list(options: ListOptions = {}): Promise<JobPage> {
    checkOptions('list', options, [...FILTER_NAMES, 'limit', 'cursor']);
    await this.#engine.connection.flush();
    const { subjects, cursor } = await listSubjects(
      this.#engine.store,
      await toSelection(this.#engine, options),
      options,
    );
    return { jobs: subjects.map((subject) => this.#infoOf(subject)), cursor };
  }

  /** How many jobs, groups and members `list` would give on all its pages. */
  async count(filter: JobFilter = {}): Promise<number> {
    checkOptions('count', filter, FILTER_NAMES);
    await this.#engine.connection.flush();
    return countJobs(this.#engine.store, await toSelection(this.#engine, filter));
  }

  /** Null if there is no such job. */
  async get(name: string): Promise<JobInfo | null> {
    const subject = await this.#editor.find(name);
    return subject && this.#infoOf(subject);
  }

  /** Newest first. */
  async history(name: string, options: HistoryOptions = {}): Promise<HistoryEntry[]> {
    checkOptions('history', options, ['limit', 'before']);
    const { before } = options;
    const limit = checkInteger('limit', options.limit ?? ALL_HISTORY);
    await this.#editor.require(name);
    const stored = await this.#engine.store.history(name, before === undefined ? limit : ALL_HISTORY);
    const history = stored.map((entry) => toHistoryEntry(name, entry));
    return before === undefined ? history : entriesBefore(history, before).slice(0, limit);
  }

  /** One page of the history of all jobs, newest first. */
  async runs(options: RunsOptions = {}): Promise<RunPage> {
    await this.#engine.connection.flush();
    return findRuns(this.#engine.store, options);
  }

  /** How many runs each handler has had, by outcome and step of time, oldest first. A step with none has no row. */
  async stats(options: StatsOptions = {}): Promise<StatsRow[]> {
    await this.#engine.connection.flush();
    return readStats(this.#engine.tallier, this.#engine.store.clock.now(), options);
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
    const { job, timedBy } = await this.#editor.require(name);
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

  /** Makes a job from data alone. Its code is whatever was given to `define` for its `handler`. */
  async create<Handler extends HandlerName>(
    name: string,
    options: NewJob<Handler>,
    where: TransactionOptions = {},
  ): Promise<void> {
    await create(this.#engine, name, options, where);
  }

  /** As `create`, for many jobs. If one is refused none is stored, and the error's `path` starts with its index. */
  async createMany<Handlers extends readonly HandlerName[]>(
    jobs: readonly [...{ [Index in keyof Handlers]: NewJob<Handlers[Index]> & { name: string } }],
    where: TransactionOptions = {},
  ): Promise<void> {
    await createMany(this.#engine, jobs as readonly (CreateOptions & { name: string })[], where);
  }

  /** Changes `data` and options. The change lasts until the code that adds the job changes the same one. */
  async update(name: string, changes: JobChanges, where: TransactionOptions = {}): Promise<void> {
    checkOptionNames('job', changes, SETTING_NAMES);
    const { data, ...given } = changes;
    const resets = Object.entries(given).filter(([, value]) => value === null || value === Infinity);
    const checked = toStoredOptions(Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null)));
    const options = { ...Object.fromEntries(resets.map(([key]) => [key, null])), ...checked };
    const newData = data === undefined ? {} : { data: toStoredData(data, this.#engine.isDurable) };
    const editor = this.#editorFor('update', where);
    if (data !== undefined && this.#engine.registry.knowsSchemas) {
      const { handler } = (await editor.require(name)).job.spec.declared;
      await checkData(this.#engine, { handler, data: newData.data });
    }
    await editor.editAndTellGroup(name, (change) => {
      checkOptionNames(change.job.spec.declared.kind, changes, SETTING_NAMES);
      update(change, options, newData);
    });
  }

  /** Follows another policy from now. It lasts until the policy in code changes. */
  async reschedule(name: string, policy: Policy | PolicyData, where: TransactionOptions = {}): Promise<void> {
    const engine = this.#engine;
    const given = readPolicy(engine, checkJobName('The name', name), policy);
    if (!engine.connection.knowsTime) await engine.connection.open();
    // The time of the call, so that a slot which comes while the store is busy is not lost.
    const since = countingFrom(given, engine.store.clock.now(), -1);
    if (since === null) throw noTimeAtAll(engine.store.clock.now());
    const editor = this.#editorFor('reschedule', where);
    await editor.edit(name, (change) => {
      const { group } = change.job.spec.declared;
      if (group !== null)
        throw new InvalidArgumentError(`${show(name)} runs when its group does. Reschedule ${show(group)}.`);
      reschedule(change, PolicyRef.of(given), Math.min(since, change.now), engine.isDurable);
    });
  }

  /** Runs no more slots, retries or backfill until `resume`. An attempt in flight finishes. */
  async pause(name: string, where: TransactionOptions = {}): Promise<void> {
    await this.#editorFor('pause', where).editAndTellGroup(name, (change) => setPaused(change, true));
  }

  /** Counts from now: slots that passed during the pause do not run. */
  async resume(name: string, where: TransactionOptions = {}): Promise<void> {
    await this.#editorFor('resume', where).editAndTellGroup(name, (change) => setPaused(change, false));
  }

  /** Aborts the job's runs in whichever process, and drops its retries and requested runs. The schedule goes on. */
  async cancel(name: string, where: TransactionOptions = {}): Promise<void> {
    await this.#editorFor('cancel', where).cancel(name);
  }

  /**
   * Runs the job's latest failed, interrupted or missed slot again, under its own `id`. A run that waits to retry goes now.
   *
   * @returns False if there is no such slot, or it is going to run already.
   */
  async retry(name: string, where: TransactionOptions = {}): Promise<boolean> {
    return this.#editorFor('retry', where).retry(name);
  }

  /** Deletes a job and its history, or a group and its members. An attempt in flight finishes. */
  async remove(name: string, where: TransactionOptions = {}): Promise<void> {
    const editor = this.#editorFor('remove', where);
    if ((await editor.remove([checkJobName('The name', name)])) === 0) throw notFound(name);
  }

  /** As `pause`, for every job that the filter matches. Like the other such calls, it gives how many it has changed. */
  pauseMany(filter: JobFilter, where: TransactionOptions = {}): Promise<number> {
    return this.#changeAll('pauseMany', filter, where, (editor) => editor.pausingMany(true));
  }

  /** As `resume`, for every job that the filter matches. */
  resumeMany(filter: JobFilter, where: TransactionOptions = {}): Promise<number> {
    return this.#changeAll('resumeMany', filter, where, (editor) => editor.pausingMany(false));
  }

  /** As `cancel`, for every job that the filter matches. */
  cancelMany(filter: JobFilter, where: TransactionOptions = {}): Promise<number> {
    return this.#changeAll('cancelMany', filter, where, (editor) => editor.cancellingMany());
  }

  /** As `retry`, for every job that the filter matches. */
  retryMany(filter: JobFilter, where: TransactionOptions = {}): Promise<number> {
    return this.#changeAll('retryMany', filter, where, (editor) => editor.retryingMany());
  }

  /** As `remove`, for every job that the filter matches. */
  removeMany(filter: JobFilter, where: TransactionOptions = {}): Promise<number> {
    return this.#changeAll('removeMany', filter, where, (editor) => editor.removingMany());
  }

  /** Asks for one extra run, as soon as the job is free, even if it is paused. It does not count toward `maxCount`. */
  async runNow(name: string, options: RequestOptions = {}): Promise<void> {
    checkOptions('runNow', options, ['wait', 'transaction']);
    const wait = readWait(options);
    const editor = this.#editorFor('runNow', { transaction: options.transaction });
    const asked = await editor.edit(name, (change) => change.job.spec.declared.group ?? requestRun(change, undefined));
    // A member's runs are made by its group.
    const [owner, number] =
      typeof asked === 'number' ? [name, asked] : [asked, await editor.edit(asked, (group) => requestRun(group, name))];
    if (wait) await this.#waitFor(owner, number);
  }

  /** Asks for a run of each past slot in the period that is not on record as succeeded, and gives how many that is. */
  async backfill(name: string, options: BackfillOptions): Promise<number> {
    const { store, registry } = this.#engine;
    checkOptions('backfill', options, ['from', 'until', 'wait', 'force', 'transaction']);
    const wait = readWait(options);
    const force = checkBoolean('force', options.force ?? false);
    const editor = this.#editorFor('backfill', { transaction: options.transaction });
    const { timedBy } = await editor.require(name);
    const { from, until } = toPeriod('backfill', { from: options.from, until: options.until }, () =>
      this.#zoneOf(timedBy),
    );
    const owner = timedBy.name;
    const period = { from, until: Math.min(until, store.clock.now()) };
    const isUp = await editor.hasLiveWorker();
    for (;;) {
      const requestCount = await editor.edit(owner, (change) => {
        settleSlots(change, period.until, isUp);
        return change.job.progress.requestCount;
      });
      const subject = await editor.require(name);
      const history = await editor.store.history(name, ALL_HISTORY);
      const { ranges, count } = rangesToBackfill(subject, registry.policyFor(subject.timedBy), history, period, force);
      if (count === 0) return 0;
      const request = {
        ranges,
        policy: subject.timedBy.spec.policy as PolicyRef,
        member: owner === name ? undefined : name,
      };
      // Another backfill that got in meanwhile may hold the same slots.
      const number = await editor.edit(
        owner,
        (change) => change.job.progress.requestCount === requestCount && requestBackfill(change, request),
      );
      if (number === false) continue;
      if (wait) await this.#waitFor(owner, number);
      return count;
    }
  }

  /** @internal */
  forget(name: string): void {
    this.#registrar.forget(name);
  }

  /**
   * Disables the stored jobs that came from this settings file, and that no process has the code for any more.
   *
   * @returns The names of those that it disabled, and whether another process still has any that this one lacks.
   * @internal
   */
  retireJobsOf(file: string): Promise<{ retired: string[]; isAnyLeft: boolean }> {
    return retireJobsOf(this.#engine, file);
  }

  /** @internal */
  forgetHandler(name: string): void {
    this.#engine.registry.handlers.delete(name);
    this.#engine.handlersChanged();
  }

  #editorFor(call: string, where: TransactionOptions): Editor {
    const transaction = readTransaction(this.#engine.store, call, where);
    return transaction ? new Editor(this.#engine, this.#registrar, transaction) : this.#editor;
  }

  async #changeAll(
    call: string,
    filter: JobFilter,
    where: TransactionOptions,
    editOf: (editor: Editor) => BulkEdit | Promise<BulkEdit>,
  ): Promise<number> {
    checkNarrows(call, filter);
    const editor = this.#editorFor(call, where);
    if (filter.noHandler && editor.transaction)
      throw new InvalidArgumentError('noHandler cannot go with a transaction, since it asks which workers are up.');
    await editor.ready();
    const count = await changeAll(editor.store, await toSelection(this.#engine, filter), await editOf(editor));
    await this.#engine.lifecycle.settled();
    return count;
  }

  #zoneOf(job: Job): Zone | undefined {
    const policy = this.#engine.registry.policyFor(job);
    return policy ? namedZoneOf(policy) : undefined;
  }

  #infoOf(subject: Subject): JobInfo {
    const { registry } = this.#engine;
    return toJobInfo(subject, registry.canRun(subject.job), commandOf(registry.handlerFor(subject.job)));
  }

  /** A job that has gone has no runs left: `retention` may delete it as soon as the last has ended. */
  async #waitFor(name: string, request: number): Promise<void> {
    const { lifecycle } = this.#engine;
    const { stops } = lifecycle;
    while (stops === lifecycle.stops) {
      const subject = await this.#editor.find(name);
      if (subject === null || !isOutstanding(subject.job, request)) return;
      await sleep(LOOK_AGAIN_AFTER);
    }
  }
}
