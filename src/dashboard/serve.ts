import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { checkInteger, checkName, checkOptions } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { messageOf } from '../errors/show.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import type { Authorize } from './authorize.js';
import { createDashboard } from './mount.js';

export interface ServeOptions {
  /** Default: any free one. */
  port?: number;
  /** Default: `127.0.0.1`. The connection is not encrypted, so reach it through a tunnel sooner than change this. */
  host?: string;
  /** Refuses every change. Default: false. */
  readOnly?: boolean;
}

export interface ServedDashboard {
  /** It holds the token, so treat it as a password. */
  readonly url: string;
  readonly close: () => Promise<void>;
}

// It is not kept in a cookie, which a browser would send to every other port of the host too.
function needing(token: string): Authorize {
  return ({ url, headers }) => {
    const given = Buffer.from(
      headers.get('authorization')?.replace(/^Bearer /, '') ?? new URL(url).searchParams.get('token') ?? '',
    );
    if (given.length === token.length && timingSafeEqual(given, Buffer.from(token))) return true;
    const error = 'The token is missing or out of date. Open the URL that the dashboard printed when it started.';
    return url.includes('/_api/') ? Response.json({ error }, { status: 401 }) : new Response(error, { status: 401 });
  };
}

/** Serves the dashboard on loopback. Every request needs the random token in the URL. */
export async function serveDashboard(scheduler: Scheduler, options: ServeOptions = {}): Promise<ServedDashboard> {
  checkOptions('serveDashboard', options, ['port', 'host', 'readOnly']);
  const { port = 0, host = '127.0.0.1', readOnly } = options;
  const token = randomBytes(24).toString('base64url');
  const server = createServer(createDashboard(scheduler, { authorize: needing(token), readOnly }).middleware);
  await once(server.listen(checkInteger('port', port, 0, 65_535), checkName('host', host)), 'listening').catch(
    (cause: unknown) => {
      throw new InvalidArgumentError(`The dashboard cannot listen on port ${port}: ${messageOf(cause)}`, { cause });
    },
  );
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}/?token=${token}`,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}
