import type { MiddlewareHandler } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { Authorize } from './authorize.js';

export interface Environment {
  Bindings: { native: unknown };
}

export function authorizing(authorize: Authorize): MiddlewareHandler<Environment> {
  return async (context, next) => {
    const { raw } = context.req;
    // With a copy, `authorize` is free to read the body.
    const verdict: unknown = await authorize(raw.body && !raw.bodyUsed ? raw.clone() : raw, context.env.native);
    if (verdict instanceof Response) return new Response(verdict.body, verdict);
    if (verdict === true) return next();
    throw new HTTPException(403, { message: 'You are not allowed to use this dashboard.' });
  };
}

function isFromThisOrigin({ headers, url }: Request): boolean {
  // The browser's own word holds behind a proxy too, where the host that we see may not be the one that it asked.
  const site = headers.get('sec-fetch-site');
  if (site !== null) return site === 'same-origin';
  const origin = headers.get('origin');
  return origin === null || (URL.canParse(origin) && new URL(origin).host === new URL(url).host);
}

/** A form on another site cannot send JSON either, so that is a second lock on the same door. */
export const sameOriginJson: MiddlewareHandler = (context, next) => {
  if (!isFromThisOrigin(context.req.raw))
    throw new HTTPException(403, { message: 'Requests from another origin are refused.' });
  if (/^application\/json\s*(;|$)/i.test(context.req.header('content-type') ?? '')) return next();
  throw new HTTPException(415, { message: 'The request must have the type application/json.' });
};
