import { DuplicateJobError, JobNotFoundError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import type { Policy } from '../policies/interfaces.js';
import type { JobHandler } from './handler.js';
import type { Job } from './model/job.js';
import { NEVER } from './model/policy-ref.js';
import type { Definition } from './model/spec.js';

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
  /** Whether it is what the registry has under its name. */
  isCurrent: boolean;
  /** Unties it from its `signal`. */
  release: (() => void) | null;
}

/** The code that this process has. Code is never stored. */
export class Registry {
  readonly jobs = new Map<string, Registration>();
  readonly handlers = new Map<string, JobHandler>();
  private hasUnref = false;

  /** Any other of its name must have been deleted first. */
  add(registration: Registration): void {
    this.jobs.set(registration.name, registration);
    registration.isCurrent = true;
    this.hasUnref ||= registration.unref;
  }

  delete(name: string): Registration | undefined {
    const old = this.jobs.get(name);
    if (old === undefined) return undefined;
    old.release?.();
    old.isCurrent = false;
    this.jobs.delete(name);
    return old;
  }

  isUnref(name: string): boolean {
    return this.hasUnref && (this.jobs.get(name)?.unref ?? false);
  }

  handlerFor(job: Job): JobHandler | null {
    const { handler, kind } = job.spec.declared;
    if (kind === 'group') return null;
    return (handler === null ? this.find(job)?.handler : this.handlers.get(handler)) ?? null;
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

  /** In memory a job outlives its runs, and with many jobs a look-up by name for each would slow their start by 8%. */
  private find(job: Job): Registration | undefined {
    const noted = job.registration as Registration | undefined;
    return noted?.isCurrent ? noted : (job.registration = this.jobs.get(job.name));
  }
}

export function duplicate(name: string): DuplicateJobError {
  return new DuplicateJobError(
    `There is already a job or group named ${show(name)}. Choose another name, or pass replace: true.`,
  );
}

export function notFound(name: string): JobNotFoundError {
  return new JobNotFoundError(`There is no job or group named ${show(name)}.`);
}
