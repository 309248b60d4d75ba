// Which processes are started on the store, and what code they have.
import type { Engine } from '../engine/engine.js';
import type { Registry } from '../registry.js';
import type { WakingJob } from '../store/store.js';

/** A process with more jobs in its code than this does not list them, and is taken to have any. */
const MAX_LISTED = 10_000;

interface Code {
  readonly handlers: Pick<ReadonlySet<string>, 'has'>;
  readonly jobs: Pick<ReadonlySet<string>, 'has'>;
}

const ALL = { has: () => true };

export function describeCode({ handlers, jobs }: Registry): string {
  return JSON.stringify({ handlers: [...handlers.keys()], jobs: jobs.size > MAX_LISTED ? null : [...jobs.keys()] });
}

/** A worker that has only just started has said nothing yet. */
function readCode(text: string | null): Code {
  const { handlers, jobs } = JSON.parse(text ?? '{}') as Partial<Record<keyof Code, string[] | null>>;
  return { handlers: handlers ? new Set(handlers) : ALL, jobs: jobs ? new Set(jobs) : ALL };
}

export class Workers {
  private constructor(private readonly code: ReadonlyMap<string, Code>) {}

  static async of({ store, registry }: Engine): Promise<Workers> {
    const live = await store.liveWorkers();
    return new Workers(new Map(live.map(({ id, code }) => [id, id === store.worker ? registry : readCode(code)])));
  }

  get count(): number {
    return this.code.size;
  }

  isAlive(id: string): boolean {
    return this.code.has(id);
  }

  /** With no worker at all, nothing is known about code. */
  lackCodeFor({ name, queue }: WakingJob): boolean {
    for (const { handlers, jobs } of this.code.values()) if (queue ? handlers.has(queue) : jobs.has(name)) return false;
    return this.count > 0;
  }
}
