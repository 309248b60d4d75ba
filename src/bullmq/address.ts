import { hasMethod, isRecord } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { serverFault } from '../errors/server-fault.js';
import { show } from '../errors/show.js';

const EXPECTED = 'connection must be a redis:// or rediss:// URL, or options for ioredis';

function parse(url: unknown): URL {
  // The text is never shown, since it may hold a password.
  if (typeof url === 'string' && URL.canParse(url) && /^rediss?:\/\//.test(url)) return new URL(url);
  throw new InvalidArgumentError(`${EXPECTED}. In a URL, write the special characters of a password as %XX.`);
}

function decoded(text: string): string {
  return new URLSearchParams(`text=${text.replace(/[+&]/g, encodeURIComponent)}`).get('text') ?? text;
}

/** Gives the name of the primary. */
function checkSentinels({ sentinels, name }: Record<string, unknown>): string {
  if (Array.isArray(sentinels) && sentinels.length > 0 && typeof name === 'string' && name !== '') return name;
  throw new InvalidArgumentError(
    "For Sentinel, connection needs a list of sentinels and the name that they know the primary by, as in { sentinels: [{ host, port }], name: 'mymaster' }.",
  );
}

/** Where the server is. Its fields are private, so that printing a backend shows no password. */
export class Address {
  readonly #url: string | null;
  readonly #options: Record<string, unknown>;
  readonly #secrets: string[];
  readonly label: string;

  constructor(connection: unknown) {
    if (hasMethod(connection, 'connect')) {
      throw new InvalidArgumentError(
        `${EXPECTED}, and not a client: the backend opens and closes connections of its own.`,
      );
    }
    const isOptions = isRecord(connection) && !(connection instanceof URL);
    const { url: plainUrl, connectionString, ...rest } = isOptions ? connection : { url: connection ?? '' };
    const given = plainUrl ?? connectionString;
    const text = given instanceof URL ? given.href : given;
    if (typeof text === 'string' ? /^postgres(ql)?:/.test(text) : 'database' in rest) {
      throw new InvalidArgumentError(
        "bullmq() no longer runs on PostgreSQL. Use postgres({ connection, name }) from 'tickwright/postgres', which imports the jobs of the same name when it first opens.",
      );
    }
    const url = text === undefined ? null : parse(text);
    if (rest.keyPrefix ?? url?.searchParams.get('keyPrefix'))
      throw new InvalidArgumentError(
        "BullMQ does not work with ioredis's keyPrefix. Keep schedulers apart with name instead.",
      );
    const primary = rest.sentinels ? checkSentinels(rest) : null;
    this.#url = url && (text as string);
    this.#options = rest;
    const passwords = [
      rest.password,
      rest.sentinelPassword,
      url?.password,
      url && decoded(url.password),
      url?.searchParams.get('password'),
    ];
    this.#secrets = passwords.filter((secret): secret is string => typeof secret === 'string' && secret !== '');
    const place = url?.host ?? [rest.path ?? rest.host ?? 'localhost', rest.port].filter(Boolean).map(String).join(':');
    this.label = primary === null ? `Redis at ${place}` : `Redis, which Sentinel knows as ${show(primary)},`;
  }

  /** The URL, with these options taken out of its query. */
  urlWithout(options: readonly string[]): string | null {
    if (this.#url === null) return null;
    const url = new URL(this.#url);
    for (const option of options) url.searchParams.delete(option);
    return url.href;
  }

  get options(): Record<string, unknown> {
    return this.#options;
  }

  fault(error: unknown, what = 'failed'): Error {
    return serverFault(`${this.label} ${what}`, error, this.#secrets);
  }
}
