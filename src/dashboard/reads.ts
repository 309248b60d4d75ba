import { type Context, Hono } from 'hono';
import { appliedSettingsOf } from '../config/applied.js';
import { checkInteger, checkName } from '../errors/checks.js';
import { toJsonValue } from '../errors/json.js';
import { requireJob } from '../operations/actions.js';
import { findFailures } from '../operations/failures.js';
import { withMissedCounts } from '../operations/slots.js';
import type { Outcome } from '../scheduler/model/history.js';
import { lacksCode } from '../scheduler/queries/workers.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { within } from '../time/clock.js';
import { readTypedTime } from '../time/typed-time.js';
import { toInterval } from '../time/duration.js';
import { SECOND } from '../time/units.js';
import { toZone } from '../time/zone-names.js';
import { readHandlers } from './handler-figures.js';
import { readFilter, readHandler } from './job-filter.js';
import { readHistory, readOutput, withoutOutput } from './job-history.js';
import { PROBLEMS } from './outcomes.js';
import type { About } from './protocol.js';
import { buildTimeline } from './timeline.js';

const PAGE_SIZE = 50;
const RECENT_OUTCOMES = 12;
const HISTORY_SHOWN = 100;
const FAILURES_READ = 5000;

// Names go in the query or the body, where `..` or a slash is only text.
const nameIn = (context: Context): string => checkName('name', context.req.query('name'));
const searchIn = (context: Context): string => context.req.query('search')?.trim() ?? '';

/** In memory, data may be any object, such as a client with its credentials. Only plain data is shown. */
function presentable(data: unknown): { data?: unknown; isDataHidden: boolean } {
  try {
    return { data: toJsonValue('data', data), isDataHidden: false };
  } catch {
    return { data: undefined, isDataHidden: true };
  }
}

/** The page's calls that change nothing. */
export function createReads(scheduler: Scheduler, readOnly: boolean): Hono {
  const api = new Hono();
  api
    .get('/about', async (context) => {
      // The page takes a slow answer for a lost connection, so a slow store is not waited for.
      const asking = Promise.all([scheduler.workers(), scheduler.inspector.storedHandlers()]).catch(() => null);
      const [workers, storedHandlers = []] = ((await within(SECOND, asking)) ? await asking : null) ?? [];
      return context.json({
        readOnly,
        storedHandlers,
        handlers: scheduler.handlerNames,
        timeZone: appliedSettingsOf(scheduler)?.timeZone,
        workers: workers?.count ?? null,
        now: scheduler.now().getTime(),
      } satisfies About);
    })
    .get('/health', async (context) => context.json(await scheduler.health()))
    .get('/jobs', async (context) => {
      const query = context.req.query();
      const page = await scheduler.list({ ...readFilter(query), cursor: query.cursor, limit: PAGE_SIZE });
      const workers = await scheduler.workers();
      const jobs = page.jobs.map(async (job) => ({
        ...job,
        data: undefined,
        options: undefined,
        policy: undefined,
        lacksCode: lacksCode(job, workers),
        recent: await scheduler.inspector.recentOutcomes(job.name, RECENT_OUTCOMES),
      }));
      return context.json({ jobs: await Promise.all(jobs), cursor: page.cursor });
    })
    .get('/count', async (context) => context.json({ count: await scheduler.count(readFilter(context.req.query())) }))
    .get('/survey', async (context) => context.json(await scheduler.inspector.survey(readFilter(context.req.query()))))
    .get('/failures', async (context) => context.json(await findFailures(scheduler, {}, FAILURES_READ)))
    .get('/job', async (context) => {
      const { rows = HISTORY_SHOWN, only } = context.req.query();
      const job = await requireJob(scheduler, nameIn(context));
      const activity = await scheduler.inspector.jobActivity(job.name);
      const wanted = { limit: checkInteger('rows', Number(rows)), onlyProblems: only === 'problems' };
      return context.json({
        job: { ...job, ...presentable(job.data), lacksCode: lacksCode(job, await scheduler.workers()) },
        open: activity.runs.map(withoutOutput),
        requested: activity.requested,
        ...(await readHistory(scheduler, job, activity, wanted)),
      });
    })
    .get('/output', async (context) => {
      const { id = '', endTime = '' } = context.req.query();
      return context.json(await readOutput(scheduler, nameIn(context), id, endTime));
    })
    .get('/runs', async (context) => {
      const query = context.req.query();
      const { last, from, until, zone = 'UTC', outcome, cursor } = query;
      const now = scheduler.now().getTime();
      const timeIn = (what: string, text?: string): number | undefined =>
        text === undefined ? undefined : readTypedTime(what, text, toZone(zone), now);
      const page = await scheduler.runs({
        handler: readHandler(query),
        outcome: outcome === 'problems' ? PROBLEMS : (outcome as Outcome | undefined),
        from: last === undefined ? timeIn('From', from) : now - toInterval('The period', last),
        until: timeIn('Until', until),
        cursor,
        limit: PAGE_SIZE,
      });
      return context.json({
        runs: await withMissedCounts(scheduler, page.runs.map(withoutOutput)),
        cursor: page.cursor,
      });
    })
    .get('/handlers', async (context) => context.json(await readHandlers(scheduler)))
    .get('/why', async (context) => {
      const { time = '', zone = 'UTC' } = context.req.query();
      const instant = readTypedTime('The time', time.trim(), toZone(zone), scheduler.now().getTime());
      return context.json({
        ...(await scheduler.explain(nameIn(context), instant, { timeZone: zone })),
        time: instant,
      });
    })
    .get('/timeline', async (context) =>
      context.json(
        await buildTimeline(
          scheduler,
          searchIn(context),
          Number(context.req.query('expand')),
          context.req.query('first') === '1',
        ),
      ),
    );
  return api;
}
