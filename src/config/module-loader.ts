// Loads the user's code by `import`. The CommonJS build takes module-loader.commonjs.ts in place of this file.
import { fileURLToPath, pathToFileURL } from 'node:url';

/** Node keeps one module for each URL, so each reload has a URL of its own. */
export function loadModule(file: string, reloads: number): Promise<Record<string, unknown>> {
  const url = pathToFileURL(file).href + (reloads === 0 ? '' : `?load=${reloads}`);
  return import(/* webpackIgnore: true */ url) as Promise<Record<string, unknown>>;
}

/** The file of a package that offers itself only to `import`. */
export function resolveImportOnly(specifier: string): string {
  return fileURLToPath(import.meta.resolve(specifier));
}
