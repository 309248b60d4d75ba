import type { ComponentChildren, VNode } from 'preact';
import { counted } from '../../operations/english.js';
import { summaryOf } from '../../scheduler/model/cause.js';
import type { Health } from '../../scheduler/queries/health.js';
import type { Failures, FilterTexts, JobList } from '../protocol.js';
import { BulkButtons } from './bulk.js';
import { pathOf } from './client.js';
import { NewJob } from './dialogs.js';
import { FailuresByCause } from './failures.js';
import { Choice, describeFilter, filterIn, HandlerChoice, Search, SHOWS, TextFilter } from './filters.js';
import { OUTCOME_NAMES } from './format.js';
import { HealthSummary } from './health.js';
import { Pager, useFallBack } from './pager.js';
import { Badges, ErrorView, JobLink, LoadFailure, Moment, NextRun } from './parts.js';
import { useScroll } from './route.js';
import { useShell } from './shell.js';
import { useLoad } from './use-load.js';

// Counting a large store keeps it busy for a moment.
const COUNT_EVERY = 10_000;
const COLUMNS = ['Job', 'State', 'Schedule', 'Next', 'Last', 'Recent'];

function Cell({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    <td data-label={label}>
      <div>{children}</div>
    </td>
  );
}

/** Two lines at most, which open to the whole error. */
function Reason({ job: { cause, lastError } }: { job: JobList['jobs'][number] }): VNode | null {
  if (cause === null) return null;
  if (lastError === null) return <div class="error reason">{cause}</div>;
  return (
    <details class="error reason">
      <summary>{summaryOf(lastError)}</summary>
      <ErrorView error={lastError} />
    </details>
  );
}

function Row({ job }: { job: JobList['jobs'][number] }): VNode {
  const recent = job.recent.map((outcome) => OUTCOME_NAMES[outcome]).join(', ') || 'none';
  const kind = job.kind === 'group' ? `group of ${job.members.length}` : job.group !== null && `in ${job.group}`;
  const notes = [kind, job.handler, job.tenant !== null && `tenant ${job.tenant}`].filter(Boolean).join(' · ');
  return (
    <tr>
      <th scope="row">
        <JobLink name={job.name} />
        {notes && <small>{notes}</small>}
      </th>
      <Cell label="State">
        <Badges job={job} />
      </Cell>
      <Cell label="Schedule">
        {job.description}
        <Reason job={job} />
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

interface TotalProps {
  readonly filter: FilterTexts;
  readonly next: string | null;
  readonly isListed: boolean;
  /** The number of rows, if one page holds them all. */
  readonly rowCount: number | undefined;
}

/** Counting may take longer than a page does, so it begins when the rest has come. */
function Total({ filter, next, isListed, rowCount }: TotalProps): VNode {
  const { route, version } = useShell();
  const path = isListed && rowCount === undefined ? pathOf('count', filter) : null;
  const { data, isCurrent } = useLoad<{ count: number }>(path, COUNT_EVERY, version);
  const count = rowCount ?? (isCurrent ? data?.count : undefined);
  const isFiltered = Object.keys(filter).length > 0;
  return (
    <div class="toolbar summary">
      <p class="total" aria-busy={count === undefined}>
        <strong>{count === undefined ? 'Counting…' : counted(count, 'job')}</strong>
        {isFiltered && (
          <>
            {' '}
            ({describeFilter(filter)}) <a href={route.to({})}>Show all</a>
          </>
        )}
      </p>
      {isFiltered && count !== 0 && <BulkButtons filter={filter} label="Act on all that match" />}
      <Pager next={next} />
    </div>
  );
}

export function JobsView(): VNode {
  const { about, route, version, open } = useShell();
  const filter = filterIn(route);
  const isFiltered = Object.keys(filter).length > 0;
  const cursor = route.params.getAll('after').at(-1);
  const { data: list, isCurrent, error } = useLoad<JobList>(pathOf('jobs', { ...filter, cursor }), 2000, version);
  const { data: health, error: healthError } = useLoad<Health>('health', 4000, version);
  const showsCauses = !isFiltered && cursor === undefined;
  const { data: failures, error: failuresError } = useLoad<Failures>(showsCauses ? 'failures' : null, 4000, version);
  const isAboveSettled = (health ?? healthError) !== null && (!showsCauses || (failures ?? failuresError) !== null);
  const failure = error ?? healthError ?? (showsCauses ? failuresError : null);
  useScroll(route, isCurrent && isAboveSettled);
  const isPastEnd = useFallBack(isCurrent && list?.jobs.length === 0);
  const next = isCurrent ? (list?.cursor ?? null) : null;
  const isWhole = isCurrent && cursor === undefined && next === null;

  return (
    <>
      <div class="toolbar">
        <h1 tabindex={-1}>Jobs</h1>
        <Search />
        <HandlerChoice />
        {(about.storedHandlers.length > 0 ||
          filter.tenant !== undefined ||
          list?.jobs.some(({ tenant }) => tenant !== null)) && <TextFilter label="Tenant" name="tenant" />}
        <Choice
          label="Show"
          value={filter.show ?? ''}
          choices={Object.entries(SHOWS)}
          changesFor={(show) => ({ show })}
        />
        {!about.readOnly && about.handlers.length > 0 && (
          <button class="primary" onClick={() => open(<NewJob />)}>
            New job
          </button>
        )}
      </div>
      <LoadFailure error={failure} />
      {health && (health.storeReachable || failure === null) && <HealthSummary health={health} />}
      {failures && showsCauses && <FailuresByCause failures={failures} />}
      <Total
        filter={filter}
        next={next}
        isListed={list !== undefined && isAboveSettled}
        rowCount={isWhole ? list?.jobs.length : undefined}
      />
      <div class="card rows" aria-busy={!isCurrent}>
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
          <p class="empty">
            {isCurrent && !isPastEnd ? (isFiltered ? 'No job matches.' : 'There are no jobs.') : 'Loading…'}
          </p>
        )}
      </div>
      {isCurrent && <Pager next={next} isBelow />}
    </>
  );
}
