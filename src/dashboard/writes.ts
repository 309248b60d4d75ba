import { isDeepStrictEqual } from 'node:util';
import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { readJsonText } from '../config/document.js';
import { checkName, checkOptions, invalid, isRecord } from '../errors/checks.js';
import { DuplicateJobError, NoHandlerError } from '../errors/errors.js';
import { copyOf, toJsonValue } from '../errors/json.js';
import { show } from '../errors/show.js';
import type { ISchedule } from '../policies/interfaces.js';
import type { JobChanges } from '../scheduler/management.js';
import { checkJobName } from '../scheduler/model/names.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { toTime } from '../time/instant.js';
import { readTypedTime } from '../time/typed-time.js';
import { toZone } from '../time/zone-names.js';
import { Actions, requireJob, runsLeft } from './actions.js';
import { readBody } from './body.js';
import { sameOriginJson } from './guards.js';
import { slotOnSchedule } from './jobs.js';
import { Previewer, type WorkedOut } from './preview.js';
import { inField } from './wording.js';

type Body = Record<string, unknown>;

/** Data comes as it was typed, since the browser's own reader would round a long number and drop a repeated key. */
const readData = (text: unknown): Promise<unknown> => inField('Data', () => toJsonValue('data', readJsonText(text)));

/** Only what the operator changed, so that an edit which someone else has made meanwhile stays. */
function changedOptions(text: unknown, was: unknown): JobChanges {
  const [options, old] = [readJsonText(text) ?? {}, isRecord(was) ? was : {}];
  if (!isRecord(options) || 'data' in options)
    throw invalid('They', 'an object of options, with no data in it', options);
  const changed = Object.keys({ ...old, ...options }).filter((key) => !isDeepStrictEqual(old[key], options[key]));
  return Object.fromEntries(changed.map((key) => [key, options[key] ?? null]));
}

function checkUnchanged(what: string, was: unknown, stored: unknown): void {
  // The comparison minds prototypes, and under Jest the job's copy may be from another realm than the request's.
  if (isDeepStrictEqual(was ?? null, copyOf(stored ?? null))) return;
  throw new HTTPException(409, {
    message: `The ${what} has been changed since this editor was opened. Cancel, and look again.`,
  });
}

/** The page's calls that have a body. All but the preview change a job. */
export function createWrites(scheduler: Scheduler, readOnly: boolean): Hono {
  const api = new Hono();
  api.post('*', sameOriginJson);
  const previewer = new Previewer();
  // What could not be previewed in time is not given to the scheduler either.
  const preview = (policy: unknown, name: string): Promise<WorkedOut> =>
    inField('Schedule', () => previewer.preview(policy, name, scheduler.now()));

  function write(call: string, keys: string[], act: (job: Actions, body: Body, name: string) => Promise<string>): void {
    api.post(`/${call}`, async (context) => {
      if (readOnly) throw new HTTPException(403, { message: 'This dashboard is read-only.' });
      const body = await readBody(context.req.raw);
      checkOptions('This call', body, ['name', ...keys]);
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

  for (const call of ['pause', 'resume', 'runNow', 'cancel', 'remove'] as const) write(call, [], (job) => job[call]());

  write('rerun', ['from', 'until'], async (job, { from, until }, name) => {
    const slot = slotOnSchedule(await requireJob(scheduler, name), toTime('from', from));
    if (slot === null)
      return `That time is not on its present schedule, so it gets an extra run for now. ${await job.runNow()}`;
    return job.backfill({ from: slot, until: toTime('until', until) });
  });

  write('backfill', ['from', 'until', 'zone', 'force'], async (job, body) => {
    const timeIn = (field: string, text: unknown): Promise<number> =>
      inField(field, () => readTypedTime('It', checkName('It', text), toZone(body.zone), scheduler.now().getTime()));
    const period = { from: await timeIn('From', body.from), until: await timeIn('Until', body.until) };
    if (period.until < period.from) throw new HTTPException(400, { message: 'Until: It is earlier than "From".' });
    return job.backfill({ ...period, force: body.force === true });
  });

  write('reschedule', ['policy', 'was'], async (job, body, name) => {
    const { policy } = await preview(body.policy, name);
    if ('was' in body) checkUnchanged('schedule', body.was, (await requireJob(scheduler, name)).policy);
    return inField('Schedule', () => job.reschedule(policy));
  });

  write('update', ['data', 'dataWas', 'options', 'was'], async (job, body, name) => {
    if (body.data !== undefined && 'dataWas' in body)
      checkUnchanged('data', body.dataWas, (await requireJob(scheduler, name)).data);
    const data = body.data === undefined ? {} : { data: (await readData(body.data)) ?? null };
    return inField('Options', () => job.update({ ...changedOptions(body.options, body.was), ...data }));
  });

  write('create', ['handler', 'policy', 'data'], async (job, body, name) => {
    const handler = scheduler.handlerNames.find((known) => known === body.handler);
    if (handler === undefined)
      throw new NoHandlerError(`Handler: ${show(body.handler)} is not a name that was given to define().`);
    const [{ policy }, data] = [await preview(body.policy, name), await readData(body.data ?? '')];
    await scheduler.create(name, { handler, data, policy }).catch((error: unknown) => {
      if (error instanceof DuplicateJobError) error.message = `Name: ${error.message}`;
      throw error;
    });
    return job.saved(`${name} is created.`);
  });
  return api;
}
