import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { readJsonText } from '../config/document.js';
import { checkChoice, checkName, checkOptions } from '../errors/checks.js';
import { NoHandlerError } from '../errors/errors.js';
import { toJsonValue } from '../errors/json.js';
import { show } from '../errors/show.js';
import { Actions, requireJob, runsLeft } from '../operations/actions.js';
import { actOnAll, BULK_ACTIONS } from '../operations/bulk-actions.js';
import { describeSurvey } from '../operations/english.js';
import { JobSlots } from '../operations/slots.js';
import type { ISchedule } from '../policies/interfaces.js';
import { checkJobName } from '../scheduler/model/names.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { type Period, toTime } from '../time/instant.js';
import { readTypedTime } from '../time/typed-time.js';
import { toZone } from '../time/zone-names.js';
import { readBody } from './body.js';
import { sameOriginJson } from './guards.js';
import { readFilter } from './job-filter.js';
import { changedOptions, checkUnchanged } from './option-edits.js';
import { Previewer, type WorkedOut } from './preview.js';
import type { BackfillCount } from './protocol.js';
import { inField } from './wording.js';

type Body = Record<string, unknown>;

/** Data comes as it was typed, since the browser's own reader would round a long number and drop a repeated key. */
const readData = (text: unknown): Promise<unknown> => inField('Data', () => toJsonValue('data', readJsonText(text)));

/** The page's calls that have a body. All but the two previews change jobs. */
export function createWrites(scheduler: Scheduler, readOnly: boolean): Hono {
  const api = new Hono();
  api.post('*', sameOriginJson);
  const previewer = new Previewer();
  // What could not be previewed in time is not given to the scheduler either.
  const preview = (policy: unknown, name: string): Promise<WorkedOut> =>
    inField('Schedule', () => previewer.preview(policy, name, scheduler.now()));

  async function readChange(request: Request, keys: string[]): Promise<Body> {
    if (readOnly) throw new HTTPException(403, { message: 'This dashboard is read-only.' });
    const body = await readBody(request);
    checkOptions('This call', body, keys);
    return body;
  }

  async function readPeriod(body: Body): Promise<Period> {
    const timeIn = (field: string, text: unknown): Promise<number> =>
      inField(field, () => readTypedTime('It', checkName('It', text), toZone(body.zone), scheduler.now().getTime()));
    const period = { from: await timeIn('From', body.from), until: await timeIn('Until', body.until) };
    if (period.until < period.from) throw new HTTPException(400, { message: 'Until: It is earlier than "From".' });
    return period;
  }

  function write(call: string, keys: string[], act: (job: Actions, body: Body, name: string) => Promise<string>): void {
    api.post(`/${call}`, async (context) => {
      const body = await readChange(context.req.raw, ['name', ...keys]);
      const name = await inField('Name', () => checkJobName('It', body.name));
      return context.json({ message: await act(new Actions(scheduler, name), body, name) });
    });
  }

  api.post('/preview', async (context) => {
    const body = await readBody(context.req.raw);
    // A new job may have no name yet.
    const name = typeof body.name === 'string' && body.name !== '' ? body.name : 'unnamed';
    const { description, times, policy } = await preview(body.policy, name);
    const job = body.isNew ? null : await scheduler.get(name);
    return context.json({
      description,
      times: times.slice(0, job ? runsLeft(job) : undefined),
      // A new schedule is the cure for a job that has finished or faulted.
      note:
        job &&
        (await new Actions(scheduler, name).obstacle(
          ['finished', 'faulted'].includes(job.state) ? { ...job, state: 'scheduled' } : job,
        )),
      data: policy,
      timeZone: (policy as Partial<ISchedule>).timeZone,
    });
  });

  api.post('/previewBackfill', async (context) => {
    const body = await readBody(context.req.raw);
    const { name, nextTriggerTime } = await requireJob(scheduler, checkJobName('name', body.name));
    const period = await readPeriod(body);
    return context.json({
      count: await scheduler.inspector.countToBackfill(name, period, body.force === true),
      isAtLeast: nextTriggerTime !== null && +nextTriggerTime <= Math.min(period.until, +scheduler.now()),
    } satisfies BackfillCount);
  });

  api.post('/all', async (context) => {
    const body = await readChange(context.req.raw, ['action', 'filter', 'shown']);
    const action = checkChoice('action', body.action, BULK_ACTIONS);
    const filter = readFilter(Object.fromEntries(new URLSearchParams(checkName('filter', body.filter))));
    const matching = await scheduler.inspector.survey(filter);
    // These two would destroy a job, or undo a pause, that the operator has not seen. The others must work while failures are still coming in.
    if ((action === 'remove' || action === 'resume') && matching.digest !== body.shown) {
      throw new HTTPException(409, {
        message: `Other jobs match than when this was opened: now ${describeSurvey(matching)}. Check them, and confirm again.`,
      });
    }
    return context.json({ message: await actOnAll(scheduler, action, filter, matching) });
  });

  for (const call of ['pause', 'resume', 'runNow', 'cancel', 'retry'] as const) write(call, [], (job) => job[call]());
  write('remove', ['cancelsRun'], (job, { cancelsRun }) => job.remove(cancelsRun === true));

  write('rerun', ['from', 'until'], async (job, { from, until }, name) => {
    const slot = new JobSlots(await requireJob(scheduler, name)).slotAt(toTime('from', from));
    if (slot === null)
      return `That time is not on its present schedule, so it gets an extra run for now. ${await job.runNow()}`;
    return job.backfill({ from: slot, until: toTime('until', until) });
  });

  write('backfill', ['from', 'until', 'zone', 'force'], async (job, body) =>
    job.backfill({ ...(await readPeriod(body)), force: body.force === true }),
  );

  write('reschedule', ['policy', 'was'], async (job, body, name) => {
    const { policy } = await preview(body.policy, name);
    if ('was' in body) checkUnchanged('schedule', body.was, (await requireJob(scheduler, name)).policy);
    return inField('Schedule', () => job.reschedule(policy));
  });

  write('update', ['data', 'dataWas', 'options', 'was'], async (job, body, name) => {
    const stored = await requireJob(scheduler, name);
    if (body.data !== undefined && 'dataWas' in body) checkUnchanged('data', body.dataWas, stored.data);
    const data = body.data === undefined ? {} : { data: (await readData(body.data)) ?? null };
    return inField('Options', () => job.update({ ...changedOptions(body.options, body.was, stored.options), ...data }));
  });

  write('create', ['handler', 'policy', 'data'], async (job, body, name) => {
    const handler = scheduler.handlerNames.find((known) => known === body.handler);
    if (handler === undefined)
      throw new NoHandlerError(`Handler: ${show(body.handler)} is not a name that was given to define().`);
    const [{ policy }, data] = [await preview(body.policy, name), await readData(body.data ?? '')];
    await inField('Job', () => scheduler.create(name, { handler, data, policy }));
    return job.saved(`${name} is created.`);
  });
  return api;
}
