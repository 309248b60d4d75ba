import type { IncomingMessage, ServerResponse } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { cloneRawRequest, type HonoRequest } from 'hono/request';
import { checkBoolean, checkOptions, hasMethod, invalid } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { createApp } from './app.js';
import type { Authorize } from './authorize.js';

export interface DashboardOptions<Native = unknown> {
  /** Called for every request. */
  authorize: Authorize<Native>;
  /** Refuses every change. Default: false. */
  readOnly?: boolean;
}

/** The dashboard in the three forms that hosts take. Each works under any path. */
export interface Dashboard {
  /** For hosts that speak `Request` and `Response`. Under Hono, give it `c.req`, which keeps a body that has been read. */
  readonly fetch: (request: Request | { readonly raw: Request }) => Promise<Response>;
  /** For Express, Connect and `node:http`. */
  readonly middleware: (request: object, response: object) => void;
  /** A plug-in, for `fastify.register(dashboard.fastify, { prefix })`. */
  readonly fastify: (app: object) => Promise<void>;
}

interface Fastify {
  removeAllContentTypeParsers(): void;
  addContentTypeParser(
    type: string,
    parse: (request: unknown, payload: unknown, done: (error: null) => void) => void,
  ): void;
  all(
    path: string,
    handle: (request: { raw: IncomingMessage }, reply: { raw: ServerResponse; hijack(): void }) => void,
  ): void;
}

/** A body parser in the host has already emptied the stream, so what it read is handed on. */
function restoreBody(request: IncomingMessage & { body?: unknown; rawBody?: unknown }): void {
  const { body } = request;
  if (!request.readableEnded || body === undefined) return;
  request.rawBody = Buffer.isBuffer(body) ? body : Buffer.from(typeof body === 'string' ? body : JSON.stringify(body));
}

/** Hono's adapter for Node.js gives a stand-in, which `new Request()` and `fetch()` refuse. */
function genuine({ url, method, headers, body }: Request): Request {
  return new Request(url, { method, headers, body, duplex: 'half' });
}

/** A dashboard to mount in your own server. */
export function createDashboard<Native = unknown>(scheduler: Scheduler, options: DashboardOptions<Native>): Dashboard {
  if (!hasMethod(scheduler, 'explain')) throw invalid('The first argument', 'a Scheduler', scheduler);
  if (!hasMethod(options, 'authorize')) {
    throw new InvalidArgumentError(
      'A mounted dashboard needs an authorize function, since whoever reaches it can see and change every job.',
    );
  }
  checkOptions('createDashboard', options, ['authorize', 'readOnly']);
  const app = createApp(scheduler, options.authorize as Authorize, checkBoolean('readOnly', options.readOnly ?? false));

  function serve(request: IncomingMessage, response: ServerResponse, native: unknown): void {
    restoreBody(request);
    void getRequestListener((webRequest) => app.fetch(genuine(webRequest), { native }), {
      overrideGlobalObjects: false,
    })(request, response);
  }

  return {
    async fetch(request) {
      if (!('raw' in request)) return app.fetch(request, { native: request });
      const { raw } = request;
      // If Hono has kept no copy of a body that was read, the call that needs the body says so.
      const whole = raw.bodyUsed ? await cloneRawRequest(request as unknown as HonoRequest).catch(() => raw) : raw;
      return app.fetch(whole, { native: request });
    },
    middleware: (request, response) => serve(request as IncomingMessage, response as ServerResponse, request),
    fastify(given) {
      const host = given as Fastify;
      // Within this plug-in only, the body is left unread.
      host.removeAllContentTypeParsers();
      host.addContentTypeParser('*', (_request, _payload, done) => done(null));
      for (const path of ['/', '/_api/*']) {
        host.all(path, (request, reply) => {
          reply.hijack();
          serve(request.raw, reply.raw, request);
        });
      }
      return Promise.resolve();
    },
  };
}
