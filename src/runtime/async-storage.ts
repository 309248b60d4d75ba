import type { AsyncLocalStorage } from 'node:async_hooks';

export type StorageClass = typeof AsyncLocalStorage;

const globals = globalThis as { AsyncLocalStorage?: StorageClass; process?: Partial<NodeJS.Process> };

function builtInStorage(): StorageClass | undefined {
  try {
    return globals.process?.getBuiltinModule?.('node:async_hooks').AsyncLocalStorage;
  } catch {
    // An edge runtime may lack the module, or have a stub that throws.
    return undefined;
  }
}

/** The runtime's `AsyncLocalStorage`, or null if it has no async context. */
export function findStorageClass(): StorageClass | null {
  return builtInStorage() ?? globals.AsyncLocalStorage ?? null;
}
