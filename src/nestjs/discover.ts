import type { ModulesContainer } from '@nestjs/core';
import { InvalidArgumentError, scheduledMethodNames } from '../index.js';

/** The providers, controllers and module classes that have `@scheduled` methods. One with several tokens is given once. */
export function findScheduled(modules: ModulesContainer): Set<object> {
  const found = new Set<object>();
  for (const wrapper of [...modules.values()].flatMap((module) => [
    ...module.providers.values(),
    ...module.controllers.values(),
  ])) {
    // For a provider that has no single instance, this is an object with its class's prototype.
    const instance: unknown = wrapper.instance;
    if (typeof instance !== 'object' || instance === null) continue;
    const [method] = scheduledMethodNames(instance);
    if (method === undefined) continue;
    if (wrapper.isTransient || !wrapper.isDependencyTreeStatic()) {
      const scope = wrapper.isTransient ? 'transient' : 'request-scoped, or depends on a provider that is';
      throw new InvalidArgumentError(
        `${instance.constructor.name}.${method} cannot be @scheduled, because its provider is ${scope}. Move the method to a provider with the default scope.`,
      );
    }
    found.add(instance);
  }
  return found;
}
