import type { DayRule } from '../calendar/pattern.js';
import { checkFunction, checkOptions } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import { checkPolicy } from '../policies/ask.js';
import { cron } from '../policies/schedules/cron.js';
import type { Policy } from '../policies/interfaces.js';
import type { JobRun } from './handler.js';
import { JOB_OPTION_NAMES, type JobOptions, toStoredOptions } from './job-options.js';
import { checkJobName } from './model/options.js';

export interface ScheduledOptions extends JobOptions {
  /** Default: `Class.method`. */
  name?: string;
  /** For cron text. Default: the host's zone. */
  timeZone?: string;
  /** For cron text that restricts both day fields. */
  dayRule?: DayRule;
}

/** A method decorator, under both standard decorators and `experimentalDecorators`. */
export interface ScheduledDecorator {
  (method: (run: never) => unknown, context: ClassMethodDecoratorContext): void;
  (target: object, key: string | symbol, descriptor: PropertyDescriptor): void;
}

type Method = (this: unknown, run: JobRun) => unknown;

interface Mark {
  readonly key: string | symbol;
  /** Tells a subclass's marks from those on the method that it overrides. */
  readonly declaredOn: unknown;
  readonly read: (instance: object) => unknown;
  readonly policy: Policy;
  readonly options: JobOptions & { name?: string };
}

export interface ScheduledMethod {
  readonly name: string;
  readonly handler: (run: JobRun) => unknown;
  readonly policy: Policy;
  readonly options: JobOptions;
}

// Standard decorators mark each instance as it is made, since Node has no `Symbol.metadata`. The old ones mark the prototype.
const marks = new WeakMap<object, Mark[]>();

function mark(holder: object, added: Mark): void {
  const kept = (marks.get(holder) ?? []).filter(
    ({ key, declaredOn }) => key !== added.key || declaredOn === added.declaredOn,
  );
  marks.set(holder, [...kept, added]);
}

/** Marks a method as a job, for `scheduler.attach`. Text is read as a cron expression. */
export function scheduled(when: Policy | string, options: ScheduledOptions = {}): ScheduledDecorator {
  checkOptions('@scheduled', options, [...JOB_OPTION_NAMES, 'name', 'timeZone', 'dayRule']);
  const { timeZone, dayRule, ...rest } = options;
  if (typeof when !== 'string' && (timeZone ?? dayRule) !== undefined) {
    throw new InvalidArgumentError(
      '@scheduled takes timeZone and dayRule only with cron text. Give them to the policy.',
    );
  }
  const policy = typeof when === 'string' ? cron(when, { timeZone, dayRule }) : when;
  checkPolicy('The first argument of @scheduled', policy);
  if (rest.name !== undefined) checkJobName('name', rest.name);
  toStoredOptions(rest, policy);

  return (
    target: object,
    context: ClassMethodDecoratorContext | string | symbol | undefined,
    descriptor?: PropertyDescriptor,
  ) => {
    const isMethod =
      typeof context === 'object'
        ? (context as DecoratorContext).kind === 'method'
        : typeof descriptor?.value === 'function';
    if (!isMethod || context === undefined) throw new InvalidArgumentError('@scheduled goes on a method.');
    checkFunction('A @scheduled method', typeof context === 'object' ? target : descriptor?.value);
    const common = { declaredOn: target, policy, options: rest };
    if (typeof context !== 'object') {
      mark(target, { ...common, key: context, read: (instance) => Reflect.get(instance, context) as unknown });
      return;
    }
    context.addInitializer(function (this: unknown) {
      mark(this as object, { ...common, key: context.name, read: (instance) => context.access.get(instance) });
    });
  };
}

export function scheduledMethodsOf(instance: object): ScheduledMethod[] {
  const found: Mark[] = [];
  for (let holder: unknown = instance; holder === Object(holder); holder = Object.getPrototypeOf(holder)) {
    found.push(...(marks.get(holder as object) ?? []).filter(({ key }) => !found.some((nearer) => nearer.key === key)));
  }
  if (found.length === 0) {
    throw new InvalidArgumentError(
      `attach needs an object with @scheduled methods (or a class, for static ones); got ${show(instance)}.`,
    );
  }
  const className = typeof instance === 'function' ? instance.name : instance.constructor.name;
  return found.map(({ key, read, policy, options: { name = `${className}.${String(key)}`, ...options } }) => ({
    name,
    handler: (run) => (read(instance) as Method).call(instance, run),
    policy,
    options,
  }));
}
