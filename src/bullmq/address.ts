import { hasMethod, isRecord } from '../errors/checks.js';
import { InvalidArgumentError, StorageError, TickwrightError } from '../errors/errors.js';
import { messageOf, withoutPasswords } from '../errors/show.js';

const EXPECTED = 'connection must be a redis://, rediss:// or postgres:// URL, or options for ioredis or pg';

function parse(url: unknown): URL {
  // The text is never shown, since it may hold a password.
  if (typeof url === 'string' && URL.canParse(url) && /^(rediss?|postgres(ql)?):\/\//.test(url)) return new URL(url);
  throw new InvalidArgumentError(`${EXPECTED}. In a URL, write the special characters of a password as %XX.`);
}

function decoded(text: string): string {
  return new URLSearchParams(`text=${text.replace(/[+&]/g, encodeURIComponent)}`).get('text') ?? text;
}

/** Where the server is. Its fields are private, so that printing a backend shows no password. */
export class Address {
  readonly server: 'Redis' | 'PostgreSQL';
  readonly #options: Record<string, unknown>;
  readonly #secrets: string[];
  readonly #place: string;

  constructor(connection: unknown) {
    if (hasMethod(connection, 'connect')) {
      throw new InvalidArgumentError(
        `${EXPECTED}, and not a client: the backend opens and closes connections of its own.`,
      );
    }
    const { url: plainUrl, connectionString, ...rest } = isRecord(connection) ? connection : { url: connection ?? '' };
    const text = plainUrl ?? connectionString;
    const url = text === undefined ? null : parse(text);
    const isPostgres = url ? url.protocol.startsWith('postgres') : 'database' in rest;
    this.server = isPostgres ? 'PostgreSQL' : 'Redis';
    if (rest.keyPrefix ?? url?.searchParams.get('keyPrefix'))
      throw new InvalidArgumentError(
        "BullMQ does not work with ioredis's keyPrefix. Keep schedulers apart with name instead.",
      );
    this.#options = url ? { ...rest, [isPostgres ? 'connectionString' : 'url']: text } : rest;
    const passwords = [
      rest.password,
      rest.sentinelPassword,
      url?.password,
      url && decoded(url.password),
      url?.searchParams.get('password'),
    ];
    this.#secrets = passwords.filter((secret): secret is string => typeof secret === 'string' && secret !== '');
    this.#place = url?.host ?? [rest.path ?? rest.host ?? 'localhost', rest.port].filter(Boolean).map(String).join(':');
  }

  get options(): Record<string, unknown> {
    return this.#options;
  }

  get label(): string {
    return `${this.server} at ${this.#place}`;
  }

  /** It has no `cause`: a driver's error can carry the command that it sent, password and all. */
  fault(error: unknown, what = 'failed'): Error {
    if (error instanceof TickwrightError) return error;
    // Under Jest, an AggregateError that Node throws belongs to another realm.
    const reason = isRecord(error) && Array.isArray(error.errors) ? (error.errors[0] as unknown) : error;
    const message = messageOf(reason).replace(
      /^Stream isn't writeable.*/,
      'the connection is down, and is being made again',
    );
    const text = this.#secrets.reduce((text, secret) => text.replaceAll(secret, '***'), withoutPasswords(message));
    return new StorageError(`${this.label} ${what}: ${text}`);
  }
}
