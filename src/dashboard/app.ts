import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { TickwrightError } from '../errors/errors.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import type { Authorize } from './authorize.js';
import { DOCUMENT, SECURITY_HEADERS } from './document.js';
import { authorizing, type Environment } from './guards.js';
import { createReads } from './reads.js';
import { forThePage } from './wording.js';
import { createWrites } from './writes.js';

const STATUSES: Partial<Record<string, ContentfulStatusCode>> = {
  ERR_JOB_NOT_FOUND: 404,
  ERR_DUPLICATE_JOB: 409,
  ERR_STORAGE: 503,
};

/** Only the end of a path counts, so the dashboard need not be told where it is mounted. */
function routeOf(request: Request): string {
  return /\/_api\/\w+$/.exec(new URL(request.url).pathname)?.[0] ?? '/';
}

export function createApp(scheduler: Scheduler, authorize: Authorize, readOnly: boolean): Hono<Environment> {
  const app = new Hono<Environment>({ getPath: routeOf });
  app
    // It comes first, so that a response of its own, such as a login form, is not put under the page's policy.
    .use(authorizing(authorize))
    .use(async (context, next) => {
      await next();
      for (const [name, value] of Object.entries(SECURITY_HEADERS)) context.res.headers.set(name, value);
    })
    .get('/', (context) => context.html(DOCUMENT))
    .route('/_api', createReads(scheduler, readOnly))
    .route('/_api', createWrites(scheduler, readOnly))
    .notFound((context) => context.json({ error: 'There is no such call.' }, 404))
    .onError((error, context) => {
      if (error instanceof HTTPException) return context.json({ error: error.message }, error.status);
      if (error instanceof TickwrightError)
        return context.json({ error: forThePage(error), code: error.code }, STATUSES[error.code] ?? 400);
      // It may come from `authorize`, and the caller may be anyone.
      scheduler.logger.error({ err: error }, 'the dashboard failed');
      return context.json({ error: "The dashboard failed. The server's log has the cause." }, 500);
    });
  return app;
}
