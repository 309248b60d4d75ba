import { checkBoolean } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { checkPolicy } from '../policies/ask.js';
import type { Policy } from '../policies/interfaces.js';
import { policyFromJSON } from '../policies/json/from-json.js';
import { disposeOnAbort, unlinkFromAbort } from '../runs/abort-link.js';
import { checkSignal } from '../task/options.js';
import type { Clock } from '../time/clock.js';
import type { Engine } from './engine/assemble.js';
import type { JobHandler } from './handler.js';
import {
  checkOptionNames,
  JOB_OPTION_NAMES,
  type JobOptions,
  readRevision,
  toStoredData,
  toStoredOptions,
} from './job-options.js';
import { checkJobName } from './model/names.js';
import { PolicyRef } from './model/policy-ref.js';
import type { JobKind } from './model/spec.js';
import { duplicate, type Registration } from './registry.js';

/** An option that only `tickwright/config` gives: the name of the settings file that the job is in. */
export const FILE = Symbol('file');

/** Puts the jobs and groups that code adds into the registry, and has them stored. */
export class Registrar {
  constructor(
    private readonly parts: Pick<Engine, 'registry' | 'declarer' | 'isDurable'>,
    private readonly clock: Clock,
  ) {}

  /** Checks a job, and changes nothing. */
  prepare(
    kind: JobKind,
    name: string,
    handler: JobHandler | null,
    policy: Policy | null,
    options: JobOptions,
    group: string | null,
  ): Registration {
    const { registry, isDurable } = this.parts;
    checkJobName('The name', name);
    if (policy !== null) checkPolicy('The policy', policy);
    checkOptionNames(kind, options, JOB_OPTION_NAMES);
    checkSignal(options.signal);
    const unref = checkBoolean('unref', options.unref ?? false);
    if (unref && isDurable)
      throw new InvalidArgumentError('unref works only in memory: a store keeps the process alive until stop().');
    if ((options.clock ?? this.clock) !== this.clock) {
      throw new InvalidArgumentError("A job runs on its scheduler's clock. Pass clock to new Scheduler().");
    }
    const old = registry.jobs.get(name);
    if (old && !options.replace) throw duplicate(name);

    const ref = policy && PolicyRef.of(policy);
    // What cannot be read back is refused now, and not after a restart.
    if (isDurable && ref?.data) policyFromJSON(ref.data);
    const members = kind === 'group' && old ? old.definition.members : [];
    const definition = {
      kind,
      group,
      members,
      handler: null,
      file: (options as { [FILE]?: string })[FILE],
      revision: readRevision(options),
      policy: ref,
      options: toStoredOptions(options, policy),
      data: toStoredData(options.data, isDurable),
    };
    const isNewPolicy =
      old !== undefined &&
      (old.isNewPolicy || (ref?.isOnlyInCode === true && old.definition.policy?.policy !== policy));
    return {
      name,
      definition,
      handler,
      unref,
      isNewPolicy,
      isReplacement: old?.isReplacement ?? false,
      release: null,
    };
  }

  register(registration: Registration, signal: AbortSignal | undefined): void {
    const { registry, declarer } = this.parts;
    const { name, definition } = registration;
    if (signal?.aborted) return;
    const group = definition.group === null ? undefined : registry.jobs.get(definition.group);
    const members: readonly string[] = group?.definition.members ?? [];
    this.forget(name);
    registry.add(registration);
    declarer.declare(registration);
    if (group) {
      group.definition = { ...group.definition, members: members.includes(name) ? members : [...members, name] };
      declarer.declare(group);
    }
    if (signal) this.removeOnAbort(registration, signal);
  }

  /** Drops this process's code for a job, and leaves what is stored. A member leaves its group. */
  forget(name: string): void {
    const { registry, declarer } = this.parts;
    const group = registry.jobs.get(registry.delete(name)?.definition.group ?? '');
    if (group === undefined) return;
    group.definition = { ...group.definition, members: group.definition.members.filter((member) => member !== name) };
    declarer.declare(group);
  }

  private removeOnAbort(registration: Registration, signal: AbortSignal): void {
    const { registry, declarer, isDurable } = this.parts;
    const remover = {
      dispose: () => {
        for (const name of [registration.name, ...registration.definition.members]) {
          // The signal is often the application's shutdown, which must not cost a store its jobs.
          if (isDurable) registry.delete(name);
          else {
            this.forget(name);
            declarer.withdraw(name);
          }
        }
      },
    };
    registration.release = () => unlinkFromAbort(signal, remover);
    disposeOnAbort(signal, remover);
  }
}
