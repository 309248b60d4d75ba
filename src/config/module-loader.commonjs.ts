// Loads the user's code by `require`, for the CommonJS build. Under Jest it is then transformed and mocked as any other.
import { InvalidArgumentError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import type * as Loader from './module-loader.js';
import { requireFrom } from './require-from.js';

/** The exports have the shape that `import` gives to a CommonJS module. */
export const loadModule: typeof Loader.loadModule = (file) =>
  new Promise((resolve) => resolve({ default: requireFrom(file)(file) as unknown }));

export const resolveImportOnly: typeof Loader.resolveImportOnly = (specifier) => {
  throw new InvalidArgumentError(
    `The package ${show(specifier)} offers itself only to import, and cannot be required.`,
  );
};
