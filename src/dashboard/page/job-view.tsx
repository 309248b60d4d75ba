import type { ComponentChild, VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { counted } from '../../operations/english.js';
import type { JobDetail } from '../protocol.js';
import { Backfill } from './backfill.js';
import { explainFailure, get, pathOf, Refusal } from './client.js';
import { EditSchedule, EditSettings, Removal } from './dialogs.js';
import { fullTime, number, toJson } from './format.js';
import { DurationChart, History } from './history.js';
import {
  Badges,
  Card,
  ChangeButton,
  ErrorView,
  Field,
  JobLink,
  JobLinks,
  LoadFailure,
  Moment,
  NextRun,
} from './parts.js';
import { useScroll } from './route.js';
import { useShell } from './shell.js';
import { useLoad } from './use-load.js';

/** The job counts only the runs of its schedule, so the others are counted from its history. */
function describeRuns({ job, facts: { byHand, backfilled, isCut, dropped } }: JobDetail): string {
  const atLeast = isCut || dropped > 0 ? 'at least ' : '';
  return [
    `${number(job.triggerCount)} on schedule`,
    byHand > 0 && `${atLeast}${number(byHand)} by hand`,
    backfilled > 0 && `${atLeast}${number(backfilled)} backfilled or run again`,
  ]
    .filter(Boolean)
    .join(', ');
}

function Facts({ detail }: { detail: JobDetail }): VNode {
  const { job, requested } = detail;
  const json = (value: unknown): ComponentChild => !['', '{}'].includes(toJson(value)) && <pre>{toJson(value)}</pre>;
  // If the job has no retry of its own, its handler's applies, which this process may not know.
  const attempts = job.options.retry?.attempts;
  const facts: [string, ComponentChild][] = [
    ['Schedule', job.description],
    ['Command', job.command !== null && <pre>{job.command}</pre>],
    [job.retry ? 'Next attempt' : 'Next run', <NextRun key="next" job={job} />],
    [
      `Attempt ${(job.retry?.attempt ?? 0) - 1}${attempts === undefined ? '' : ` of ${attempts}`} failed`,
      job.retry && (
        <div class="error">
          <ErrorView error={job.retry.error} />
        </div>
      ),
    ],
    ['Code', job.lacksCode && 'No started process has it, so the job cannot run.'],
    ['Last run', <Moment key="run" time={job.lastTriggerTime} />],
    ['Last success', <Moment key="success" time={job.lastSuccessTime} />],
    ['Runs', describeRuns(detail)],
    ['Waiting', requested > 0 && `${counted(requested, 'run')} asked for`],
    ['Fault', job.state === 'faulted' && job.lastError && <ErrorView error={job.lastError} />],
    ['Group', job.group !== null && <JobLink name={job.group} />],
    ['Members', job.members.length > 0 && <JobLinks names={job.members} />],
    ['Handler', job.handler],
    ['Tenant', job.tenant],
    ['Options', json(job.options)],
    ['Data', job.isDataHidden ? '(not plain data)' : json(job.data)],
  ];
  return (
    <dl>
      {facts.map(([label, value]) => value && [<dt key={label}>{label}</dt>, <dd key={`${label}:`}>{value}</dd>])}
    </dl>
  );
}

function Buttons({ detail: { job } }: { detail: JobDetail }): VNode {
  const { open } = useShell();
  const [body, isPaused] = [{ name: job.name }, job.state === 'paused'];
  // An extra run beside the retry would do the same work twice, under two ids.
  const isRetrying = job.retry !== null;
  return (
    <div class="actions">
      <ChangeButton call={isPaused ? 'resume' : 'pause'} body={body}>
        {isPaused ? 'Resume' : 'Pause'}
      </ChangeButton>
      <ChangeButton call={isRetrying ? 'retry' : 'runNow'} body={body}>
        {isRetrying ? 'Retry now' : 'Run now'}
      </ChangeButton>
      <ChangeButton call="cancel" body={body}>
        Cancel runs
      </ChangeButton>
      {job.isSchedule && <button onClick={() => open(<Backfill job={job} />)}>Backfill</button>}
      {job.kind !== 'member' && <button onClick={() => open(<EditSchedule job={job} />)}>Edit schedule</button>}
      <button onClick={() => open(<EditSettings job={job} />)}>
        {job.kind === 'group' ? 'Edit options' : 'Edit data and options'}
      </button>
      <button class="danger" onClick={() => open(<Removal job={job} />)}>
        Remove
      </button>
    </div>
  );
}

function Why({ name }: { name: string }): VNode {
  const { zone } = useShell();
  const [text, setText] = useState('');
  const [asked, setAsked] = useState<{ time: string } | null>(null);
  const [answer, setAnswer] = useState('');
  useEffect(() => {
    if (asked === null) return undefined;
    const controller = new AbortController();
    void get<{ message: string; time: number }>(pathOf('why', { name, zone, ...asked }), controller)
      .then(({ message, time }) => `${fullTime(time, zone)}: ${message}`, explainFailure)
      .then((message) => controller.signal.aborted || setAnswer(message));
    return () => controller.abort();
  }, [asked, zone]);
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        setAsked({ time: text });
      }}
    >
      <div class="inline">
        <Field label={`Time in ${zone}`}>
          <input
            required
            placeholder="09:00, or 2027-01-31 09:00"
            autocomplete="off"
            value={text}
            onInput={({ currentTarget }) => setText(currentTarget.value)}
          />
        </Field>
        <button>Explain</button>
      </div>
      <p role="status">{answer}</p>
    </form>
  );
}

export function JobView({ name }: { name: string }): VNode {
  const { about, route, version } = useShell();
  const query = { name, rows: route.params.get('rows') ?? '', only: route.params.get('only') ?? '' };
  const { data, error } = useLoad<JobDetail>(pathOf('job', query), 1500, version);
  const isGone = error instanceof Refusal && error.status === 404;
  const detail = isGone ? undefined : data;
  useScroll(route, isGone || detail !== undefined);
  return (
    <>
      <div class="toolbar heading">
        <h1 tabindex={-1}>{name}</h1>
        {detail && <Badges job={detail.job} />}
        {detail && !about.readOnly && <Buttons detail={detail} />}
      </div>
      {isGone ? (
        <p class="card empty">There is no job of this name. It may have been removed.</p>
      ) : (
        <LoadFailure error={error} />
      )}
      {detail && (
        <>
          <div class="columns">
            <Card title="Summary">
              <Facts detail={detail} />
            </Card>
            <div>
              <Card title="Durations">
                <DurationChart detail={detail} />
              </Card>
              <Card title="Why did it not run at…?">
                <Why name={name} />
              </Card>
            </div>
          </div>
          <Card title="History">
            <History detail={detail} />
          </Card>
        </>
      )}
    </>
  );
}
