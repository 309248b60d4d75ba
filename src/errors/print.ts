import { node } from '../runtime/node.js';

/** Prints a failure that nobody is listening for. It never throws, since its caller is in the middle of other work. */
export function printFailure(what: string, error: unknown): void {
  try {
    // The first argument is a format, and `what` may hold a job's name.
    console.error(`tickwright: ${what.replaceAll('%', '%%')} failed:`, error);
  } catch {
    node?.stderr.write(`tickwright: ${what} failed with a value that cannot be printed.\n`);
  }
}
