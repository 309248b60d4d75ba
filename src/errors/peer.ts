import { MissingDependencyError } from './errors.js';

/** Loads an optional peer, or says how to install it. */
export async function importPeer<Module>(name: string, load: () => Promise<Module>): Promise<Module> {
  try {
    return await load();
  } catch (cause) {
    if ((cause as { code?: unknown }).code !== 'ERR_MODULE_NOT_FOUND') throw cause;
    throw new MissingDependencyError(`This backend needs a package that is not installed. Run: npm install ${name}`, {
      cause,
    });
  }
}
