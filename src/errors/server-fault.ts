import { StorageError, TickwrightError } from './errors.js';
import { messageOf, withoutPasswords } from './show.js';

/**
 * Words the failure of a database server, with no password in it. The result has no `cause`, since a driver's error can
 * carry the command that it sent.
 *
 * @param what - Such as "Redis at localhost:6379 failed".
 */
export function serverFault(what: string, error: unknown, secrets: readonly string[]): Error {
  if (error instanceof TickwrightError) return error;
  const { errors } = Object(error) as { errors?: unknown };
  const message = withoutPasswords(messageOf(Array.isArray(errors) ? errors[0] : error));
  return new StorageError(`${what}: ${secrets.reduce((text, secret) => text.replaceAll(secret, '***'), message)}`);
}

/** What a failure to connect says about a server that has given no reason of its own. */
export function whyUnreachable(error: unknown): string {
  return messageOf(error).includes('certificate') ? 'has a certificate that was not accepted' : 'cannot be reached';
}
