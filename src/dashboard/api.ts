import { isDeepStrictEqual } from 'node:util';
import { type Context, Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { checkName, checkOptions } from '../errors/checks.js';
import { NoHandlerError } from '../errors/errors.js';
import { toJsonValue } from '../errors/json.js';
import { show } from '../errors/show.js';
import type { ISchedule } from '../policies/interfaces.js';
import type { JobState } from '../scheduler/model/summary.js';
import type { JobInfo } from '../scheduler/queries/job-info.js';
import { notFound } from '../scheduler/registry.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { readTypedTime } from '../time/typed-time.js';
import { toZone } from '../time/zone-names.js';
import { readBody } from './body.js';
import { sameOriginJson } from './guards.js';
import { Previewer } from './preview.js';
import type { About } from './protocol.js';
import { buildTimeline } from './timeline.js';

const PAGE_SIZE = 50;
const RECENT_OUTCOMES = 12;
const HISTORY_SHOWN = 100;

// Names go in the query or the body, where `..` or a slash is only text.
const nameIn = (context: Context): string => checkName('name', context.req.query('name'));

/** The comparison minds prototypes, and under Jest the job's copy may be from another realm than the request's. */
function hasPolicy(job: JobInfo | null, policy: unknown): boolean {
  return job !== null && isDeepStrictEqual(policy, JSON.parse(JSON.stringify(job.policy)));
}

/** The page's calls, over the scheduler's public API. */
export function createApi(scheduler: Scheduler, readOnly: boolean): Hono {
  const api = new Hono();
  const previewer = new Previewer();

  async function summarise(job: JobInfo): Promise<object> {
    // It may have been removed since it was listed.
    const history = await scheduler.history(job.name, { limit: RECENT_OUTCOMES }).catch(() => []);
    return {
      ...job,
      data: undefined,
      options: undefined,
      policy: undefined,
      recent: history.map(({ outcome }) => outcome).reverse(),
    };
  }

  function write(
    path: string,
    keys: string[],
    act: (name: string, body: Record<string, unknown>) => Promise<void>,
  ): void {
    api.post(path, async (context) => {
      if (readOnly) throw new HTTPException(403, { message: 'This dashboard is read-only.' });
      const body = await readBody(context.req.raw);
      checkOptions('This call', body, ['name', ...keys]);
      await act(checkName('The name', body.name), body);
      return context.json({});
    });
  }

  api.get('/about', (context) => context.json({ readOnly, handlers: scheduler.handlerNames } satisfies About));
  api.get('/jobs', async (context) => {
    const { search, state, failing, cursor } = context.req.query();
    const page = await scheduler.list({
      search,
      state: state as JobState | undefined,
      failing: failing === 'true',
      cursor,
      limit: PAGE_SIZE,
    });
    return context.json({ jobs: await Promise.all(page.jobs.map(summarise)), cursor: page.cursor });
  });
  api.get('/job', async (context) => {
    const name = nameIn(context);
    const job = await scheduler.get(name);
    if (job === null) throw notFound(name);
    return context.json({
      job: { ...job, data: presentable(job.data) },
      history: await scheduler.history(name, { limit: HISTORY_SHOWN }),
    });
  });
  api.get('/why', async (context) => {
    const { time = '', zone = 'UTC' } = context.req.query();
    return context.json(
      await scheduler.explain(
        nameIn(context),
        readTypedTime('The time', time, toZone(zone), scheduler.now().getTime()),
        { timeZone: zone },
      ),
    );
  });
  api.get('/timeline', async (context) =>
    context.json(await buildTimeline(scheduler, context.req.query('search') ?? '')),
  );

  api.post('*', sameOriginJson);
  api.post('/preview', async (context) => {
    const body = await readBody(context.req.raw);
    // A new job may have no name yet.
    const name = typeof body.name === 'string' && body.name !== '' ? body.name : 'unnamed';
    const { description, times, policy } = await previewer.preview(body.policy, name, scheduler.now());
    return context.json({ description, times, data: policy, timeZone: (policy as Partial<ISchedule>).timeZone });
  });
  for (const call of ['pause', 'resume', 'runNow', 'remove'] as const)
    write(`/${call}`, [], (name) => scheduler[call](name));
  // What could not be previewed in time is not given to the scheduler either.
  write('/reschedule', ['policy', 'was'], async (name, body) => {
    const { policy } = await previewer.preview(body.policy, name, scheduler.now());
    if ('was' in body && !hasPolicy(await scheduler.get(name), body.was)) {
      throw new HTTPException(409, {
        message: 'The schedule has been changed since this editor was opened. Cancel, and look again.',
      });
    }
    await scheduler.reschedule(name, policy);
  });
  write('/create', ['handler', 'policy', 'data'], async (name, { handler, policy, data }) => {
    const known = scheduler.handlerNames.find((known) => known === handler);
    if (known === undefined) throw new NoHandlerError(`${show(handler)} is not a name that was given to define().`);
    await scheduler.create(name, {
      handler: known,
      data,
      policy: (await previewer.preview(policy, name, scheduler.now())).policy,
    });
  });
  return api;
}

/** In memory, data may be any object, such as a client with its credentials. Only plain data is shown. */
function presentable(data: unknown): unknown {
  try {
    return toJsonValue('data', data);
  } catch {
    return '(not plain data)';
  }
}
