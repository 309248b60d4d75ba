import { checkFunction, checkOptions } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import { checkPolicy } from '../policies/ask.js';
import type { Policy } from '../policies/interfaces.js';
import { PARSE_OPTION_NAMES, type ParseOptions, parsePolicy } from '../policies/parse-policy.js';
import type { JobRun } from './handler.js';
import { JOB_OPTION_NAMES, type JobOptions, toStoredOptions } from './job-options.js';
import { checkJobName } from './model/names.js';

/** The options of a job and, if its schedule is text, those of `parsePolicy`. The default `key` is the job's name. */
export interface ScheduledOptions extends JobOptions, ParseOptions {
  /** Default: `Class.method`. */
  name?: string;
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
  readonly policyFor: (name: string) => Policy;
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

/** The name is known only when an object is attached, and `H` in cron text is hashed from it. */
function policyMaker(when: Policy | string | undefined, options: ParseOptions): (name: string) => Policy {
  if (typeof when === 'string' || when === undefined)
    return (name) => parsePolicy(when as string, { ...options, key: options.key ?? name });
  const [stray] = Object.entries(options).find(([, value]) => value !== undefined) ?? [];
  if (stray !== undefined)
    throw new InvalidArgumentError(`@scheduled takes ${stray} only with text. Give it to the policy.`);
  checkPolicy('The first argument of @scheduled', when);
  return () => when;
}

/** Marks a method as a job, for `scheduler.attach`. Text is read by `parsePolicy`. */
export function scheduled(when: Policy | string, options: ScheduledOptions = {}): ScheduledDecorator {
  checkOptions('@scheduled', options, [...JOB_OPTION_NAMES, 'name', ...PARSE_OPTION_NAMES]);
  const { timeZone, dayRule, dialect, key, from, minInterval, ...rest } = options;
  const policyFor = policyMaker(when, { timeZone, dayRule, dialect, key, from, minInterval });
  if (rest.name !== undefined) checkJobName('name', rest.name);
  // A mistake is reported where the decorator stands, and not later by `attach`.
  toStoredOptions(rest, policyFor('any name'));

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
    const common = { declaredOn: target, policyFor, options: rest };
    if (typeof context !== 'object') {
      mark(target, { ...common, key: context, read: (instance) => Reflect.get(instance, context) as unknown });
      return;
    }
    context.addInitializer(function (this: unknown) {
      mark(this as object, { ...common, key: context.name, read: (instance) => context.access.get(instance) });
    });
  };
}

function marksOn(instance: object): Mark[] {
  const found: Mark[] = [];
  for (let holder: unknown = instance; holder === Object(holder); holder = Object.getPrototypeOf(holder)) {
    found.push(...(marks.get(holder as object) ?? []).filter(({ key }) => !found.some((nearer) => nearer.key === key)));
  }
  return found;
}

/** The names of an object's `@scheduled` methods, for a framework that looks for objects to `attach`. */
export function scheduledMethodNames(instance: object): string[] {
  return [...new Set(marksOn(instance).map(({ key }) => String(key)))];
}

export function scheduledMethodsOf(instance: object): ScheduledMethod[] {
  const found = marksOn(instance);
  if (found.length === 0) {
    throw new InvalidArgumentError(
      `attach needs an object with @scheduled methods (or a class, for static ones); got ${show(instance)}.`,
    );
  }
  const className = typeof instance === 'function' ? instance.name : instance.constructor.name;
  return found.map(({ key, read, policyFor, options: { name = `${className}.${String(key)}`, ...options } }) => ({
    name,
    handler: (run) => (read(instance) as Method).call(instance, run),
    policy: policyFor(name),
    options,
  }));
}
