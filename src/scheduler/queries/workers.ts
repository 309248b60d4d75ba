// Which processes are started on the store, and what code they have.
import type { Engine } from '../engine/engine.js';
import type { WakingJob } from '../store/store.js';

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

interface Code {
  readonly handlers: Pick<ReadonlySet<string>, 'has'>;
  readonly jobs: Pick<ReadonlySet<string>, 'has'>;
}

const ALL = { has: () => true };

const STOPPING = '"stopping"';

/** @internal */
export function describeCode({ registry: { handlers, jobs }, isStarted, worker }: Engine): string {
  if (!isStarted && !worker.isEmpty) return STOPPING;
  return JSON.stringify({ handlers: [...handlers.keys()], jobs: jobs.size > MAX_LISTED ? null : [...jobs.keys()] });
}

/** A worker that has only just started has said nothing yet. */
function readCode(text: string | null): Code {
  const { handlers, jobs } = JSON.parse(text ?? '{}') as Partial<Record<keyof Code, string[] | null>>;
  return { handlers: handlers ? new Set(handlers) : ALL, jobs: jobs ? new Set(jobs) : ALL };
}

export class Workers implements StartedWorkers {
  private constructor(
    /** These include the ones that are stopping. */
    readonly alive: ReadonlySet<string>,
    private readonly started: readonly Code[],
  ) {}

  /** @internal */
  static async of(engine: Engine): Promise<Workers> {
    const live = await engine.store.liveWorkers();
    const started = live.flatMap(({ id, code }): Code | [] => {
      if (id === engine.store.worker) return engine.isStarted ? engine.registry : [];
      return code === STOPPING ? [] : readCode(code);
    });
    return new Workers(new Set(live.map(({ id }) => id)), started);
  }

  get count(): number {
    return this.started.length;
  }

  canRun({ name, handler }: { readonly name: string; readonly handler: string | null }): boolean {
    return this.started.some(({ handlers, jobs }) => (handler === null ? jobs.has(name) : handlers.has(handler)));
  }

  lackCodeFor({ name, queue }: WakingJob): boolean {
    return lacksCode({ name, handler: queue || null }, this);
  }
}
