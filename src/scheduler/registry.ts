import { withCure } from '../errors/cure.js';
import { DuplicateJobError, JobNotFoundError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import type { Policy } from '../policies/interfaces.js';
import type { JobHandler } from './handler.js';
import { CODE_QUEUE, type Job } from './model/job.js';
import type { AttemptRules, JobRules } from './model/options.js';
import { NEVER } from './model/policy-ref.js';
import type { Definition } from './model/spec.js';
import type { DataSchema } from './schema.js';

/** A job or group as this process's code gave it. */
export interface Registration {
  readonly name: string;
  definition: Definition;
  /** Null for a group. */
  readonly handler: JobHandler | null;
  readonly unref: boolean;
  /** Whether it replaced a policy that cannot be compared with its own, and so must be planned afresh. */
  isNewPolicy: boolean;
  /** Whether this process has already had the job, so that declaring it is no start. */
  isReplacement: boolean;
  /** Unties it from its `signal`. */
  release: (() => void) | null;
}

/** What was given to `define`. */
export interface DefinedHandler {
  readonly handler: JobHandler;
  /** For its jobs that have no such option of their own. */
  readonly defaults: Pick<JobRules, 'retry' | 'timeout' | 'limit'>;
  /** Its most runs in flight in this process. Null leaves that to the scheduler. */
  readonly concurrency: number | null;
  readonly schema: DataSchema | null;
}

/** The code that this process has. Code is never stored. */
export class Registry {
  readonly jobs = new Map<string, Registration>();
  readonly handlers = new Map<string, DefinedHandler>();
  /** The schemas that `create` has been given, for handlers that may be defined only in other processes. */
  readonly givenSchemas = new Map<string, DataSchema>();
  private hasUnref = false;

  /** The queues that this process can run jobs of. */
  get queues(): string[] {
    return this.jobs.size > 0 ? [CODE_QUEUE, ...this.handlers.keys()] : [...this.handlers.keys()];
  }

  /** Any other of its name must have been deleted first. */
  add(registration: Registration): void {
    this.jobs.set(registration.name, registration);
    this.hasUnref ||= registration.unref;
  }

  delete(name: string): Registration | undefined {
    const old = this.jobs.get(name);
    if (old === undefined) return undefined;
    old.release?.();
    this.jobs.delete(name);
    return old;
  }

  isUnref(name: string): boolean {
    return this.hasUnref && (this.jobs.get(name)?.unref ?? false);
  }

  handlerFor(job: Job): JobHandler | null {
    const { handler, kind } = job.spec.declared;
    if (kind === 'group') return null;
    return (handler === null ? this.jobs.get(job.name) : this.handlers.get(handler))?.handler ?? null;
  }

  /** A job's own option wins over its handler's. */
  rulesFor({ name, spec: { declared, rules } }: Job): AttemptRules {
    const defaults = declared.handler === null ? undefined : this.handlers.get(declared.handler)?.defaults;
    const limit = rules.limit ?? defaults?.limit ?? null;
    return {
      retry: rules.retry ?? defaults?.retry ?? null,
      timeout: rules.timeout ?? defaults?.timeout ?? null,
      limit: limit && { ...limit, key: limit.key ?? declared.handler ?? name },
    };
  }

  get knowsSchemas(): boolean {
    return this.givenSchemas.size > 0 || [...this.handlers.values()].some(({ schema }) => schema !== null);
  }

  /** The schema that new data for the handler must fit, as far as this process knows. */
  schemaOf(handler: string): DataSchema | null {
    return this.handlers.get(handler)?.schema ?? this.givenSchemas.get(handler) ?? null;
  }

  hasDefaultLimit(queue: string): boolean {
    return (this.handlers.get(queue)?.defaults.limit ?? null) !== null;
  }

  /** The stored policy or, for one that only code has, this process's. */
  policyFor({ name, spec: { policy } }: Job): Policy | null {
    if (policy === null) return NEVER;
    return policy.policy ?? (policy.isOnlyInCode ? (this.jobs.get(name)?.definition.policy?.policy ?? null) : null);
  }

  hasCode(job: Job): boolean {
    const { kind } = job.spec.declared;
    return kind === 'group' ? this.jobs.get(job.name)?.definition.kind === kind : this.handlerFor(job) !== null;
  }

  canRun(job: Job): boolean {
    return this.hasCode(job) && this.policyFor(job) !== null;
  }

  lacksMember({ spec }: Job): boolean {
    for (const member of spec.declared.members) if (!this.jobs.has(member)) return true;
    return false;
  }
}

export function duplicate(name: string): DuplicateJobError {
  return withCure(
    new DuplicateJobError(
      `There is already a job or group named ${show(name)}. Choose another name, or pass replace: true.`,
    ),
    'replace',
    ', or pass replace: true',
  );
}

export function notFound(name: string): JobNotFoundError {
  return new JobNotFoundError(`There is no job or group named ${show(name)}.`);
}
