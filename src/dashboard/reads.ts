import { type Context, Hono } from 'hono';
import { appliedSettingsOf } from '../config/applied.js';
import { checkName } from '../errors/checks.js';
import { toJsonValue } from '../errors/json.js';
import type { JobState } from '../scheduler/model/state.js';
import type { JobInfo } from '../scheduler/queries/job-info.js';
import { lacksCode } from '../scheduler/queries/workers.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { within } from '../time/clock.js';
import { readTypedTime } from '../time/typed-time.js';
import { SECOND } from '../time/units.js';
import { toZone } from '../time/zone-names.js';
import { requireJob } from './actions.js';
import type { About } from './protocol.js';
import { buildTimeline } from './timeline.js';

const PAGE_SIZE = 50;
const RECENT_OUTCOMES = 12;
const HISTORY_SHOWN = 100;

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
  async function recentOutcomes({ name }: JobInfo): Promise<string[]> {
    // It may have been removed since it was listed.
    const history = await scheduler.history(name, { limit: RECENT_OUTCOMES }).catch(() => []);
    return history.map(({ outcome }) => outcome).reverse();
  }

  const api = new Hono();
  api
    .get('/about', async (context) => {
      // The page takes a slow answer for a lost connection, so a slow store is not waited for.
      const counting = scheduler.workers().then(
        ({ count }) => count,
        () => null,
      );
      return context.json({
        readOnly,
        handlers: scheduler.handlerNames,
        timeZone: appliedSettingsOf(scheduler)?.timeZone,
        workers: (await within(SECOND, counting)) ? await counting : null,
        now: scheduler.now().getTime(),
      } satisfies About);
    })
    .get('/health', async (context) => context.json(await scheduler.health()))
    .get('/jobs', async (context) => {
      const { state, failing, cursor } = context.req.query();
      const filter = { search: searchIn(context), state: state as JobState | undefined, failing: failing === 'true' };
      const page = await scheduler.list({ ...filter, cursor, limit: PAGE_SIZE });
      const workers = await scheduler.workers();
      const jobs = page.jobs.map(async (job) => ({
        ...job,
        data: undefined,
        options: undefined,
        policy: undefined,
        lacksCode: lacksCode(job, workers),
        recent: await recentOutcomes(job),
      }));
      return context.json({ jobs: await Promise.all(jobs), cursor: page.cursor });
    })
    .get('/job', async (context) => {
      const job = await requireJob(scheduler, nameIn(context));
      return context.json({
        job: { ...job, ...presentable(job.data), lacksCode: lacksCode(job, await scheduler.workers()) },
        history: await scheduler.history(job.name, { limit: HISTORY_SHOWN }),
      });
    })
    .get('/why', async (context) => {
      const { time = '', zone = 'UTC' } = context.req.query();
      const instant = readTypedTime('The time', time.trim(), toZone(zone), scheduler.now().getTime());
      return context.json({
        ...(await scheduler.explain(nameIn(context), instant, { timeZone: zone })),
        time: instant,
      });
    })
    .get('/timeline', async (context) =>
      context.json(await buildTimeline(scheduler, searchIn(context), Number(context.req.query('expand')))),
    );
  return api;
}
