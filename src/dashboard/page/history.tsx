import type { VNode } from 'preact';
import { counted } from '../../operations/english.js';
import type { Entry, JobDetail } from '../protocol.js';
import { durationOf, EntryCells, EntryTable, keyOf, Started } from './entry.js';
import { fullTime, number, OUTCOME_NAMES, span } from './format.js';
import { RunOutput } from './output.js';
import { Badge, ChangeButton, Time } from './parts.js';
import { useShell } from './shell.js';

const CHART_BARS = 60;
const RERUN_STATES = {
  succeeded: 'succeeded later',
  running: 'running again',
  backfilled: 'backfilled; history no longer has every slot',
};
const MORE_ROWS = 200;
const OPEN_STATES = { queued: 'waiting', running: 'running', retrying: 'retrying' };

export function DurationChart({ detail: { job, history } }: { detail: JobDetail }): VNode {
  const { zone } = useShell();
  // An interrupted run's end is when that was discovered, which says nothing of how long it ran.
  const runs = history
    .filter(({ outcome, startTime }) => startTime !== null && outcome !== 'interrupted')
    .slice(0, CHART_BARS)
    .reverse();
  if (runs.length === 0)
    return <p class="empty">{job.lastTriggerTime ? 'No run has ended yet.' : 'It has not run yet.'}</p>;
  const durations = runs.map(durationOf).sort((a, b) => a - b);
  const middle = (runs.length - 1) / 2;
  const median = ((durations[Math.floor(middle)] ?? 0) + (durations[Math.ceil(middle)] ?? 0)) / 2;
  const longest = durations.at(-1) ?? 0;
  const summary = `Last ${runs.length} run${runs.length === 1 ? '' : 's'}: median ${span(median)}, longest ${span(longest)}`;
  return (
    <>
      <svg
        class="chart"
        viewBox={`0 0 ${Math.max(runs.length, 24)} 100`}
        preserveAspectRatio="none"
        role="img"
        aria-label={summary}
      >
        {runs.map((run, index) => {
          const height = Math.max((durationOf(run) / Math.max(longest, 1)) * 100, 2);
          return (
            <rect key={index} class={run.outcome} x={index + 0.12} y={100 - height} width={0.76} height={height}>
              <title>{`${fullTime(run.scheduledTime, zone)}: ${OUTCOME_NAMES[run.outcome]} in ${span(durationOf(run))}`}</title>
            </rect>
          );
        })}
      </svg>
      <p class="muted">{summary}</p>
    </>
  );
}

/** A slot runs again under its own id. A timer's run, or one by hand, has no slot to go back to. */
function RunAgain({ entry, job }: { entry: Entry; job: JobDetail['job'] }): VNode | null {
  const { scheduledTime: from, until = from, outcome, trigger, count = 1, rerunState } = entry;
  const { readOnly } = useShell().about;
  if (rerunState) return <small>{RERUN_STATES[rerunState]}</small>;
  if (readOnly || outcome === 'succeeded') return null;
  const isSlot = job.isSchedule && trigger !== 'runNow';
  return (
    <ChangeButton call={isSlot ? 'rerun' : 'runNow'} body={{ name: job.name, ...(isSlot && { from, until }) }}>
      {outcome !== 'missed' ? 'Run again' : isSlot && count > 1 ? 'Run these' : 'Run it'}
    </ChangeButton>
  );
}

function OpenRow({ name, run }: { name: string; run: JobDetail['open'][number] }): VNode {
  const { about, zone } = useShell();
  const { id, state, startTime, attempts, heldUntil, hasOutput } = run;
  return (
    <tr>
      <th scope="row">
        <Time time={run.scheduledTime} />
      </th>
      <td>
        <Badge tone={state === 'retrying' ? 'failed' : 'in-flight'}>{OPEN_STATES[state]}</Badge>
      </td>
      <td data-label="Started">
        <Started entry={run} />
      </td>
      <td data-label="So far">{startTime !== null && span(Math.max(about.now - Date.parse(startTime), 0))}</td>
      <td>
        {heldUntil !== null && `A RateLimitError holds it back until ${fullTime(heldUntil, zone)}.`}
        {attempts > (state === 'running' ? 1 : 0) && <small>{counted(attempts, 'attempt')} so far</small>}
        {hasOutput && <RunOutput key={attempts} name={name} entry={{ id, endTime: null }} />}
      </td>
      <td />
    </tr>
  );
}

/** Says what the table leaves out, and leads to it. */
function Extent({ detail: { history, facts } }: { detail: JobDetail }): VNode {
  const { route } = useShell();
  const { matching, problems, isCut, dropped } = facts;
  const isFiltered = route.params.get('only') === 'problems';
  const more = isCut ? '+' : '';
  return (
    <div class="toolbar summary">
      <p class="muted">
        {history.length < matching && `These are the latest ${number(history.length)} of ${number(matching)}${more}. `}
        {dropped > 0 && `${number(dropped)} older ${dropped === 1 ? 'entry is' : 'entries are'} no longer kept.`}
      </p>
      {(problems > 0 || isFiltered || isCut) && (
        <a
          href={route.here({ only: isFiltered ? '' : 'problems', rows: '', scroll: route.params.get('scroll') ?? '' })}
        >
          {isFiltered ? 'Show successes too' : `Show only the ${number(problems)}${more} that did not succeed`}
        </a>
      )}
    </div>
  );
}

export function History({ detail }: { detail: JobDetail }): VNode {
  const { route } = useShell();
  const { job, open, history, facts } = detail;
  if (history.length + open.length === 0 && !route.params.has('only'))
    return <p class="empty">No run has ended, and no slot has been missed.</p>;
  const rows = String(history.length + MORE_ROWS);
  // The page keeps its place, as it would not if the link were followed.
  const showMore = (event: Event): void => {
    event.preventDefault();
    route.replace({ rows });
  };
  return (
    <>
      <Extent detail={detail} />
      <EntryTable first="Slot" last>
        {open.map((run) => (
          <OpenRow key={run.id} name={job.name} run={run} />
        ))}
        {history.map((entry) => (
          <tr key={keyOf(entry)}>
            <th scope="row">
              <Time time={entry.scheduledTime} />
            </th>
            <EntryCells name={job.name} entry={entry} />
            <td>
              <RunAgain entry={entry} job={job} />
            </td>
          </tr>
        ))}
      </EntryTable>
      {history.length < facts.matching && (
        <p>
          <a href={route.here({ rows })} onClick={showMore}>
            Show older entries
          </a>
        </p>
      )}
    </>
  );
}
