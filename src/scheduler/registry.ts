import { DuplicateJobError, JobNotFoundError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import type { Policy } from '../policies/interfaces.js';
import type { JobHandler } from './handler.js';
import type { Definition, Spec } from './records/spec.js';

/** A job or group as this process's code gave it. */
export interface Registration {
  readonly name: string;
  definition: Definition;
  /** Null for a group. */
  readonly handler: JobHandler | null;
  readonly unref: boolean;
  /** Whether it replaced a policy that cannot be compared with its own, and so must be planned afresh. */
  restart: boolean;
  /** Unties it from its `signal`. */
  release: (() => void) | null;
}

/** The code that this process has. Code is never stored. */
export class Registry {
  readonly jobs = new Map<string, Registration>();
  readonly handlers = new Map<string, JobHandler>();

  /** The group that it was a member of, if any, since that has changed too. */
  delete(name: string): Registration | undefined {
    const old = this.jobs.get(name);
    if (old === undefined) return undefined;
    old.release?.();
    this.jobs.delete(name);
    const group = old.definition.group === null ? undefined : this.jobs.get(old.definition.group);
    if (group)
      group.definition = { ...group.definition, members: group.definition.members.filter((member) => member !== name) };
    return group;
  }

  has(name: string, handler: string | null): boolean {
    return handler === null ? this.jobs.has(name) : this.handlers.has(handler);
  }

  handlerFor({ name, declared }: Spec): JobHandler | null {
    return (declared.handler === null ? this.jobs.get(name)?.handler : this.handlers.get(declared.handler)) ?? null;
  }

  /** The stored policy or, for one that only code has, this process's. */
  policyFor({ name, policy }: Spec): Policy | null {
    if (policy === null) return null;
    return policy.policy ?? (policy.data === null ? (this.jobs.get(name)?.definition.policy?.policy ?? null) : null);
  }

  canRun(spec: Spec): boolean {
    const { kind } = spec.declared;
    const hasCode =
      kind === 'group' ? this.jobs.get(spec.name)?.definition.kind === kind : this.handlerFor(spec) !== null;
    return hasCode && (kind === 'member' || this.policyFor(spec) !== null);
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
