import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import type { Health } from '../../scheduler/queries/health.js';
import type { JobList } from '../protocol.js';
import { pathOf } from './client.js';
import { NewJob } from './dialogs.js';
import { OUTCOME_NAMES } from './format.js';
import { HealthSummary } from './health.js';
import { Badges, Field, JobLink, LoadFailure, Moment, NextRun, Search } from './parts.js';
import { useScroll } from './route.js';
import { useShell } from './shell.js';
import { useLoad } from './use-load.js';

const FILTERS = ['failing', 'running', 'scheduled', 'paused', 'disabled', 'finished', 'faulted'];
const COLUMNS = ['Job', 'State', 'Schedule', 'Next', 'Last', 'Recent'];

function Cell({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    <td data-label={label}>
      <div>{children}</div>
    </td>
  );
}

function Row({ job }: { job: JobList['jobs'][number] }): VNode {
  const recent = job.recent.map((outcome) => OUTCOME_NAMES[outcome]).join(', ') || 'none';
  const kind = job.kind === 'group' ? `group of ${job.members.length}` : job.group !== null && `in ${job.group}`;
  const error = job.retry?.error ?? (job.consecutiveFailures > 0 || job.state === 'faulted' ? job.lastError : null);
  return (
    <tr>
      <th scope="row">
        <JobLink name={job.name} />
        {kind && <small>{kind}</small>}
      </th>
      <Cell label="State">
        <Badges job={job} />
      </Cell>
      <Cell label="Schedule">
        {job.description}
        {error && <small class="error brief">{error.message}</small>}
      </Cell>
      <Cell label="Next">
        <NextRun job={job} />
      </Cell>
      <Cell label="Last">
        <Moment time={job.lastTriggerTime} />
      </Cell>
      <Cell label="Recent">
        <span class="strip" role="img" aria-label={`Recent outcomes, oldest first: ${recent}`}>
          {job.recent.map((outcome, index) => (
            <i key={index} class={outcome} title={OUTCOME_NAMES[outcome]} />
          ))}
        </span>
      </Cell>
    </tr>
  );
}

function Pager({ cursors, next }: { cursors: string[]; next: string | null }): VNode | null {
  const { route } = useShell();
  if (cursors.length === 0 && next === null) return null;
  return (
    <nav class="pager" aria-label="Pages">
      <a href={cursors.length > 0 ? route.here({ after: cursors.slice(0, -1) }) : undefined}>Previous</a>
      <span>Page {cursors.length + 1}</span>
      <a href={next === null ? undefined : route.here({ after: [...cursors, next] })}>Next</a>
    </nav>
  );
}

function nothingFor(search: string, filter: string): string {
  if (search !== '') return `No ${filter && `${filter} `}job has "${search}" in its name.`;
  return filter === '' ? 'There are no jobs.' : `No job is ${filter}.`;
}

export function JobsView(): VNode {
  const { about, route, version, open } = useShell();
  const search = route.params.get('search')?.trim() ?? '';
  const filter = FILTERS.find((name) => name === route.params.get('show')) ?? '';
  const cursors = route.params.getAll('after');
  const query = {
    search,
    cursor: cursors.at(-1) ?? '',
    ...(filter === 'failing' ? { failing: 'true' } : { state: filter }),
  };
  const { data: list, isCurrent, error } = useLoad<JobList>(pathOf('jobs', query), 2000, version);
  const { data: health, error: healthError } = useLoad<Health>('health', 4000, version);
  useScroll(route, isCurrent && (health !== undefined || healthError !== null));
  // A later page whose jobs have all gone gives way to the one before.
  const isPastEnd = isCurrent && list?.jobs.length === 0 && cursors.length > 0;
  useLayoutEffect(() => {
    if (isPastEnd) route.replace({ after: cursors.slice(0, -1) });
  });

  return (
    <>
      <div class="toolbar">
        <h1 tabindex={-1}>Jobs</h1>
        <Search />
        <Field label="Show">
          <select
            value={filter}
            onChange={({ currentTarget }) => (location.hash = route.here({ show: currentTarget.value, after: '' }))}
          >
            <option value="">All</option>
            {FILTERS.map((name) => (
              <option key={name} value={name}>
                {name === 'running' ? 'In progress' : name.charAt(0).toUpperCase() + name.slice(1)}
              </option>
            ))}
          </select>
        </Field>
        {!about.readOnly && about.handlers.length > 0 && (
          <button class="primary" onClick={() => open(<NewJob />)}>
            New job
          </button>
        )}
      </div>
      <LoadFailure error={error ?? healthError} />
      {health && <HealthSummary health={health} />}
      <div class="card" aria-busy={!isCurrent}>
        {list?.jobs.length ? (
          <table class="jobs">
            <thead>
              <tr>
                {COLUMNS.map((label) => (
                  <th key={label} scope="col">
                    {label}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {list.jobs.map((job) => (
                <Row key={job.name} job={job} />
              ))}
            </tbody>
          </table>
        ) : (
          <p class="empty">{isCurrent && !isPastEnd ? nothingFor(search, filter) : 'Loading…'}</p>
        )}
      </div>
      {isCurrent && <Pager cursors={cursors} next={list?.cursor ?? null} />}
    </>
  );
}
