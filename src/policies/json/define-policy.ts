import { checkFunction, checkName } from '../../errors/checks.js';
import { InvalidArgumentError } from '../../errors/errors.js';
import { toJsonValue } from '../../errors/json.js';
import { show } from '../../errors/show.js';
import { checkPolicy, isSchedule } from '../ask.js';
import type { Policy, TriggerContext } from '../interfaces.js';
import type { PolicyData } from './plain-data.js';

const factories = new Map<string, (options: never) => Policy>();

/** What the factory makes, as a policy that can write its plain-data form. */
export function customPolicy(name: string, given: unknown): Policy & { toJSON(): PolicyData } {
  const factory = factories.get(name);
  if (factory === undefined)
    throw new InvalidArgumentError(`No policy is named ${show(name)}. Call definePolicy first, in every process.`);
  const options = toJsonValue('options', given);
  const policy = factory(structuredClone(options) as never);
  checkPolicy(`What the factory of ${show(name)} returns`, policy);
  return Object.freeze({
    relative: policy.relative,
    ...(isSchedule(policy) && { timeZone: policy.timeZone, nextAfter: (time: number) => policy.nextAfter(time) }),
    calcNextTime: (count: number, lastTime: Date, context?: TriggerContext) =>
      policy.calcNextTime(count, lastTime, context) as Date | null,
    describe: () => policy.describe?.() ?? `by the policy ${show(name)}`,
    toJSON: () => ({ custom: name, ...(options !== undefined && { options: structuredClone(options) }) }),
  });
}

/**
 * Gives a policy of your own a plain-data form, `{ custom: name, options }`, so that it can be stored or put in a file.
 *
 * @param factory - Makes the policy from options that JSON can hold. The policy must keep no state.
 * @returns The function to make such policies with.
 */
export function definePolicy<Made extends Policy, Options = void>(
  name: string,
  factory: (options: Options) => Made,
): (
  options: Options,
) => Pick<Made, keyof Made & ('calcNextTime' | 'nextAfter' | 'relative')> & { toJSON(): PolicyData } {
  checkFunction('The factory', factory);
  // The same code may be loaded twice, by a reload.
  if (String(factories.get(checkName('The name', name)) ?? factory) !== String(factory)) {
    throw new InvalidArgumentError(`There is already a policy named ${show(name)}. Choose another name.`);
  }
  factories.set(name, factory);
  return (options) => customPolicy(name, options) as never;
}
