import type { Period } from '../time/instant.js';
import type { Editor } from './editor.js';
import type { Engine } from './engine/assemble.js';
import { ALL_HISTORY, type Outcome } from './model/history.js';
import { CODE_QUEUE } from './model/job.js';
import type { LimitRules } from './model/limit-options.js';
import type { Tally } from './model/tallies.js';
import { handlerActivity, type HandlerActivity, jobActivity, type JobActivity } from './queries/activity.js';
import { rangesToBackfill } from './queries/backfill.js';
import { toSelection } from './queries/filter.js';
import type { JobFilter } from './queries/job-filter.js';
import { survey, type Survey } from './queries/survey.js';

/** The questions that only the dashboard and the command ask. None changes a job. */
export class Inspector {
  constructor(
    private readonly parts: Pick<Engine, 'store' | 'registry' | 'connection' | 'runner' | 'tallier' | 'workers'>,
    private readonly editor: Pick<Editor, 'require'>,
  ) {}

  /** The jobs that have an attempt in flight in this process. */
  namesInFlight(): string[] {
    return [...new Set(Array.from(this.parts.runner.executions.values(), ({ name }) => name))];
  }

  /** The limit that `define` gave this handler in this process. */
  limitOfHandler(name: string): LimitRules | null {
    return this.parts.registry.handlers.get(name)?.defaults.limit ?? null;
  }

  /** How many slots of the period are known to need a backfill. */
  async countToBackfill(name: string, { from, until }: Period, force: boolean): Promise<number> {
    const { store, registry } = this.parts;
    const subject = await this.editor.require(name);
    const history = await store.history(name, ALL_HISTORY);
    const period = { from, until: Math.min(until, store.clock.now()) };
    return rangesToBackfill(subject, registry.policyFor(subject.timedBy), history, period, force).count;
  }

  async survey(filter: JobFilter): Promise<Survey> {
    await this.parts.connection.flush();
    return survey(this.parts.store, await toSelection(this.parts, filter));
  }

  async jobActivity(name: string): Promise<JobActivity> {
    const { store, registry } = this.parts;
    return jobActivity(store, await this.editor.require(name), (job) => registry.policyFor(job));
  }

  async handlerActivity(): Promise<HandlerActivity[]> {
    await this.parts.connection.flush();
    const keyOfHandlerLimit = (handler: string): string => this.limitOfHandler(handler)?.key ?? handler;
    return handlerActivity(this.parts.store, (await this.parts.workers()).alive, keyOfHandlerLimit);
  }

  /** Oldest first. A job that is not stored has none. */
  async recentOutcomes(name: string, limit: number): Promise<Outcome[]> {
    const history = await this.parts.store.history(name, limit);
    return history.map(({ outcome }) => outcome).reverse();
  }

  /** What `stats` is made from. Unlike that, it keeps the durations of each outcome apart. */
  async tallies(from: number): Promise<Tally[]> {
    await this.parts.connection.flush();
    return this.parts.tallier.read(from, Math.floor(this.parts.store.clock.now()) + 1);
  }

  /** The handlers that stored jobs name. */
  async storedHandlers(): Promise<string[]> {
    await this.parts.connection.flush();
    return (await this.parts.store.queues()).filter((queue) => queue !== CODE_QUEUE);
  }
}
