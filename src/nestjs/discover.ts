import type { ModulesContainer } from '@nestjs/core';
import { InvalidArgumentError, scheduledMethodNames } from '../index.js';

/** The providers, controllers and module classes that have `@scheduled` methods. One with several tokens is given once. */
export function findScheduled(modules: ModulesContainer): Set<object> {
  const found = new Set<object>();
  for (const wrapper of [...modules.values()].flatMap((module) => [
    ...module.providers.values(),
    ...module.controllers.values(),
  ])) {
    const type = [wrapper.metatype, wrapper.token].find((each) => typeof each === 'function' && each.prototype) as
      object | undefined;
    if (type && scheduledMethodNames(type).length > 0) found.add(type);
    // A provider with no single instance has nothing but its class to look at.
    const instance = (wrapper.instance ?? (type && Reflect.get(type, 'prototype'))) as unknown;
    if (typeof instance !== 'object' || instance === null) continue;
    const [method] = scheduledMethodNames(instance);
    if (method === undefined) continue;
    if (wrapper.isTransient || !wrapper.isDependencyTreeStatic()) {
      const scope = wrapper.isTransient ? 'transient' : 'request-scoped, or depends on a provider that is';
      throw new InvalidArgumentError(
        `${instance.constructor.name}.${method} cannot be @scheduled, because its provider is ${scope}. Move the method to a provider with the default scope.`,
      );
    }
    if (wrapper.instance) found.add(instance);
  }
  return found;
}
