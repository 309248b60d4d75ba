import type { Client, default as Driver, Pool, PoolConfig } from 'pg';
import { hasMethod, isRecord } from '../errors/checks.js';
import { InvalidArgumentError, StorageError } from '../errors/errors.js';
import { serverFault, whyUnreachable } from '../errors/server-fault.js';
import { messageOf } from '../errors/show.js';
import { SECOND } from '../time/units.js';
import { loadDriver } from './driver.js';

export const MAX_CONNECTIONS = 4;
export const CONNECT_TIMEOUT = 5 * SECOND;
export const NO_PERMISSION = 'refused this role a permission that it needs';

const INSUFFICIENT_PRIVILEGE = '42501';

// What was given is never shown, since it may hold a password.
const EXPECTED = 'connection must be a postgres:// URL, options for pg, or a pg Pool';
const NO_NATIVE =
  "tickwright/postgres does not work with pg-native, since it needs the socket of pg's own client. Give it a URL or a Pool that is not from pg.native, and do not set NODE_PG_FORCE_NATIVE.";
const URL_FORMS = /^(\/|socket:|(postgres|pg|tcp)[\w+]*:\/\/)/i;

const DEFAULTS: PoolConfig = {
  connectionTimeoutMillis: CONNECT_TIMEOUT,
  idleTimeoutMillis: 60 * SECOND,
  keepAlive: true,
  fallback_application_name: 'tickwright',
};

/** The SQLSTATE of an error that the server sent. */
export function sqlStateOf(error: unknown): string | undefined {
  const { severity, code } = Object(error) as { severity?: unknown; code?: unknown };
  return severity !== undefined && typeof code === 'string' ? code : undefined;
}

/** What a failure to connect says about the server. */
export function whyNotConnected(error: unknown): string {
  const [state, message] = [sqlStateOf(error), messageOf(error)];
  if (state === '28P01') return 'refused the user name or password';
  if (state === '3D000') return 'has no such database';
  if (state !== undefined) return 'refused the connection';
  if (message.includes('password must be')) return 'needs a password';
  if (message.includes('does not support SSL')) return 'has no SSL, which the connection settings ask for';
  return whyUnreachable(error);
}

/** Only pg's native client has this method. */
function isNative(client: { prototype: object }): boolean {
  return '_hasActiveQuery' in client.prototype;
}

/** Where the server is. Its fields are private, so that printing it shows no password. */
export class Address {
  readonly #given: Pool | PoolConfig;
  #pg: typeof Driver | null = null;
  #secrets: string[] = [];
  #label = 'PostgreSQL';

  constructor(connection: unknown) {
    if (hasMethod(connection, 'connect')) {
      if (!('totalCount' in (connection as object)))
        throw new InvalidArgumentError(`${EXPECTED}, and not a client: the store needs several connections.`);
      this.#given = connection as Pool;
    } else if (isRecord(connection) && !(connection instanceof URL)) {
      const { url = connection.connectionString instanceof URL ? connection.connectionString : undefined, ...options } =
        connection;
      this.#given = url === undefined ? options : { ...options, connectionString: checkUrl(url) };
    } else this.#given = { connectionString: checkUrl(connection) };
  }

  get label(): string {
    return this.#label;
  }

  /** Whether the pool is the application's. */
  isGiven(pool: Pool): boolean {
    return pool === this.#given;
  }

  /** Loads pg, and finds what it makes of the URL, the options and the environment. It comes before the other calls. */
  async resolve(): Promise<void> {
    const pg = await loadDriver();
    this.#pg = pg;
    const given = this.#given;
    const { Client = pg.Client } = given as { Client?: typeof pg.Client };
    if (isNative(Client)) throw new InvalidArgumentError(NO_NATIVE);
    let client: Client;
    try {
      // It never connects. Given a `stream` factory, it would make a socket even so.
      client = new pg.Client({ ...this.#options(), stream: undefined });
    } catch (error) {
      if ((error as { code?: unknown }).code !== 'ERR_INVALID_URL' && !(error instanceof URIError))
        throw this.fault(error, 'has connection settings that pg cannot use');
      throw new InvalidArgumentError(`${EXPECTED}. In a URL, write the special characters of a password as %XX.`);
    }
    const { host, port, password } = client;
    this.#label = `PostgreSQL at ${host}:${port}`;
    this.#secrets = typeof password === 'string' && password !== '' ? [password, encodeURIComponent(password)] : [];
  }

  /** The application's pool, or else a new one. */
  openPool(): Pool {
    const given = this.#given;
    return 'connect' in given ? given : this.#newPool(Math.min(given.max ?? Infinity, MAX_CONNECTIONS));
  }

  /** A new pool that connects as the first does, for the two connections that a worker keeps. */
  openSparePool(): Pool {
    const given = this.#given;
    const pool = this.#newPool(2);
    const listeners = 'connect' in given ? given.listeners('connect') : [];
    for (const listener of listeners) pool.on('connect', listener as () => void);
    return pool;
  }

  #newPool(max: number): Pool {
    const { Pool } = this.#pg as typeof Driver;
    return new Pool({ ...DEFAULTS, ...this.#options(), max });
  }

  #options(): PoolConfig {
    const given = this.#given;
    // A pool hides its password from a spread.
    return 'connect' in given ? { ...given.options, password: given.options.password } : given;
  }

  fault(error: unknown, what = 'failed'): Error {
    const verdict = sqlStateOf(error) === INSUFFICIENT_PRIVILEGE ? NO_PERMISSION : what;
    return serverFault(`${this.#label} ${verdict}`, error, this.#secrets);
  }

  /** Adds the advice to the error, if the work fails for want of a permission. */
  async advising(advice: string, work: Promise<void>): Promise<void> {
    await work.catch((error: unknown) => {
      if (sqlStateOf(error) !== INSUFFICIENT_PRIVILEGE) throw error;
      throw new StorageError(`${this.fault(error).message}. ${advice}`);
    });
  }
}

function checkUrl(given: unknown): string {
  const url = given instanceof URL ? given.href : given;
  if (typeof url === 'string' && URL_FORMS.test(url)) return url;
  throw new InvalidArgumentError(`${EXPECTED}.`);
}
