import { messageOf, show } from '../../errors/show.js';
import { Attempt } from '../../runs/attempt.js';
import { Emitter } from '../../runs/emitter.js';
import { type MissedSlots, toMissedSlots } from '../../runs/missed.js';
import { RateLimitError } from '../../runs/retry.js';
import { realClock } from '../../time/clock.js';
import { SECOND } from '../../time/units.js';
import { SCHEDULER_EVENT_NAMES, type SchedulerEvents } from '../events.js';
import { type JobRun, JobRunView } from '../handler.js';
import { consoleLogger, type Logger } from '../logger.js';
import type { Change, JobEvent } from '../model/change.js';
import { toHistoryEntry } from '../model/history.js';
import type { OpenRun } from '../model/job.js';
import type { Registry } from '../registry.js';
import type { Execution } from './execution.js';
import type { Runner } from './runner.js';

const REPEAT_STORAGE_FAULT_AFTER = 10 * SECOND;

/** Tells listeners what has happened. An error that nobody listens for goes to the logger. */
export class Reporter {
  readonly events = new Emitter<SchedulerEvents>(SCHEDULER_EVENT_NAMES, (err) =>
    this.logger.error({ err }, 'a listener failed'),
  );
  private readonly storageFaults = new Map<string, number>();

  constructor(
    private readonly runner: Pick<Runner, 'context' | 'executions' | 'host' | 'track'>,
    private readonly registry: Pick<Registry, 'handlerFor'>,
    private readonly logger: Logger,
  ) {}

  /** Whether anyone would be told of a run that has ended well. */
  private get tellsOfSuccess(): boolean {
    return this.events.has('afterRun') || this.events.has('afterGroup') || this.logger !== consoleLogger;
  }

  emit<Name extends keyof SchedulerEvents>(event: Name, ...args: SchedulerEvents[Name]): boolean {
    if (!this.events.queue(event, ...args)) return false;
    this.runner.context.run(() => this.events.deliver());
    return true;
  }

  error(error: unknown, name: string | null, run: JobRun | null = null): void {
    if (this.emit('error', error, run, name)) return;
    if (name === null) this.logger.error({ err: error }, 'the store failed');
    else this.logger.error({ job: name, ...(run && { runId: run.id }), err: error }, `job ${show(name)} failed`);
  }

  /** A fault that lasts is not repeated for every try that meets it. */
  storageFault(error: unknown): void {
    const now = realClock.now();
    for (const [message, time] of this.storageFaults)
      if (Math.abs(now - time) > REPEAT_STORAGE_FAULT_AFTER) this.storageFaults.delete(message);
    if (this.storageFaults.has(messageOf(error))) return;
    this.storageFaults.set(messageOf(error), now);
    this.error(error, null);
  }

  attemptBegins({ isGroup, run, view }: Execution): void {
    if (run.attempts > 1 || run.wasRateLimited) return;
    if (isGroup && run.member === undefined)
      this.emit('beforeGroup', { name: view.name, scheduledTime: view.scheduledTime });
    else if (!isGroup && this.events.has('beforeRun')) this.emit('beforeRun', view);
  }

  announce(change: Change): void {
    const { name } = change.job;
    for (const event of change.events) {
      if (event.type === 'missed') this.missed(change, toMissedSlots(event.dropped));
      else if (event.type === 'fault') this.error(event.error, name);
      else if (event.type === 'retry' || event.entry.error !== null || this.tellsOfSuccess)
        this.attemptEnded(change, event);
    }
  }

  private missed({ job, before }: Change, slots: MissedSlots): void {
    const { name } = job;
    const { count, reason } = slots;
    this.logger.info({ job: name, ...slots }, `job ${show(name)} missed ${count} of its slots (${reason})`);
    this.emit('missed', { name, ...slots }, { handler: job.spec.declared.handler ?? before.spec.declared.handler });
  }

  /** A run can end between attempts, or be found cut off, and then no handler has a view of it. */
  private viewOf({ job, before }: Change, run: OpenRun): JobRun {
    const { position, unreported } = before.progress;
    // The count is from before the run's own end. Failures that were left for a worker to report are already in it.
    const consecutiveFailures = Math.max(position.consecutiveFailures - unreported.length, 0);
    const progress = { ...job.progress, position: { ...position, consecutiveFailures } };
    return new JobRunView({ ...job, progress }, run, new Attempt(null), this.runner.host);
  }

  private attemptEnded(change: Change, event: Extract<JobEvent, { run: unknown }>): void {
    const { job, before } = change;
    const execution = this.runner.executions.get(event.run.token);
    const view = execution?.view ?? this.viewOf(change, event.run);
    if (event.type === 'retry') {
      const fields = { job: view.name, runId: view.id, attempt: view.attempt, delay: event.delay, err: event.error };
      this.logger.info(
        fields,
        `job ${show(view.name)} ${event.error instanceof RateLimitError ? 'met a rate limit' : 'failed'}, and will be retried`,
      );
      this.emit('retry', event.error, view, event.delay);
      return;
    }
    const { entry, error } = event;
    if (execution?.isGroup ?? before.spec.declared.kind === 'group') {
      this.emit('afterGroup', { name: job.name, scheduledTime: view.scheduledTime }, toHistoryEntry(job.name, entry));
      return;
    }
    // Wording a line for every run would cost more than the run, and the console would not print it.
    if (this.logger !== consoleLogger)
      this.logger.debug({ job: view.name, runId: view.id, outcome: entry.outcome }, 'a run has ended');
    if (entry.error !== null) this.runFailed(execution?.handler ?? this.registry.handlerFor(job), error, view);
    if (this.events.has('afterRun')) this.emit('afterRun', view, toHistoryEntry(job.name, entry));
  }

  private runFailed(handler: Execution['handler'], error: unknown, view: JobRun): void {
    if (typeof handler !== 'object' || handler?.error === undefined) {
      this.error(error, view.name, view);
      return;
    }
    const tell = async (): Promise<void> => {
      try {
        await handler.error?.(error, view);
      } catch (fault) {
        this.error(fault, view.name, view);
      }
    };
    this.runner.track(tell);
    this.emit('error', error, view, view.name);
  }
}
