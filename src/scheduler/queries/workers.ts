// Which processes are started on the store, and what code they have.
import { CODE_QUEUE } from '../model/job.js';
import type { Registry } from '../registry.js';
import type { Store, WakingJob } from '../store/store.js';

/** A process with more jobs in its code than this does not list them, and is taken to have any. */
const MAX_LISTED = 10_000;

/** The schedulers that are started on a store, in all processes, as they were at one moment. */
export interface StartedWorkers {
  /** One that is stopping does not count. */
  readonly count: number;
  /** Whether any of them has the code for a job, as `get` or `list` gave it. */
  canRun(job: { readonly name: string; readonly handler: string | null }): boolean;
}

/** With no scheduler started, nothing is known about code. */
export function lacksCode(job: Parameters<StartedWorkers['canRun']>[0], workers: StartedWorkers): boolean {
  return workers.count > 0 && !workers.canRun(job);
}

/** @internal */
export interface OwnCode {
  readonly registry: Pick<Registry, 'handlers' | 'jobs'>;
  /** The queues that have due runs and no room for them. */
  readonly fullQueues: ReadonlySet<string>;
  worker(): string | null;
  isStarted(): boolean;
}

type Names = Pick<ReadonlySet<string>, 'has'>;

interface Code {
  readonly handlers: Names;
  readonly jobs: Names;
  readonly full: Names;
}

const ALL: Names = { has: () => true };

const STOPPING = '"stopping"';

/** @internal */
export function describeCode({ registry: { handlers, jobs }, fullQueues }: OwnCode, isStopping: boolean): string {
  if (isStopping) return STOPPING;
  return JSON.stringify({
    handlers: [...handlers.keys()],
    jobs: jobs.size > MAX_LISTED ? null : [...jobs.keys()],
    full: [...fullQueues],
  });
}

/** A worker that has only just started has said nothing yet. */
function readCode(text: string | null): Code {
  const { handlers, jobs, full } = JSON.parse(text ?? '{}') as Partial<Record<keyof Code, string[] | null>>;
  return { handlers: handlers ? new Set(handlers) : ALL, jobs: jobs ? new Set(jobs) : ALL, full: new Set(full) };
}

/** @internal */
export class Workers implements StartedWorkers {
  private constructor(
    /** These include the ones that are stopping. */
    readonly alive: ReadonlySet<string>,
    private readonly started: readonly Code[],
  ) {}

  static async of(store: Pick<Store, 'roster' | 'codeOf'>, own: OwnCode): Promise<Workers> {
    const { alive } = await store.roster();
    const others = alive.filter((worker) => worker !== own.worker());
    const texts = others.length === 0 ? [] : await store.codeOf(others);
    const started = texts.filter((text) => text !== STOPPING).map(readCode);
    const { handlers, jobs } = own.registry;
    if (others.length < alive.length && own.isStarted()) started.push({ handlers, jobs, full: own.fullQueues });
    return new Workers(new Set(alive), started);
  }

  get count(): number {
    return this.started.length;
  }

  canRun({ name, handler }: { readonly name: string; readonly handler: string | null }): boolean {
    return this.started.some(({ handlers, jobs }) => (handler === null ? jobs.has(name) : handlers.has(handler)));
  }

  /** Whether some job of this queue could be one that no started scheduler has the code for. */
  mayLackCodeIn(queue: string): boolean {
    if (queue !== CODE_QUEUE) return this.lackCodeFor({ name: '', queue });
    return this.count > 0 && this.started.every(({ jobs }) => jobs !== ALL);
  }

  lackCodeFor({ name, queue }: Pick<WakingJob, 'name' | 'queue'>): boolean {
    return lacksCode({ name, handler: queue || null }, this);
  }

  /** Whether a worker has had due runs of this queue, and no room for them, for more than a moment. */
  areFull(queue: string): boolean {
    return this.started.some(({ full }) => full.has(queue));
  }
}
