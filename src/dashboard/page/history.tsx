import type { VNode } from 'preact';
import type { Entry, JobDetail } from '../protocol.js';
import { fullTime, number, OUTCOME_NAMES, span } from './format.js';
import { Badge, ChangeButton, ErrorView, Time } from './parts.js';
import { useShell } from './shell.js';

const CHART_BARS = 60;
const MISSED_BECAUSE = {
  late: 'the process was down or late',
  overlap: 'an earlier run was still going',
  catchUpLimit: 'it was too far behind',
  change: 'the schedule changed',
  paused: 'the job was paused or disabled',
  shutdown: 'it was shut down',
};
const LATE_BECAUSE = {
  down: 'the process was down or blocked',
  overlap: 'an earlier run was still going',
  concurrency: 'the process was full',
  limit: 'it waited for its limit',
  rate: 'it waited under a rate limit',
};

const durationOf = ({ startTime, endTime }: Entry): number =>
  Math.max(Date.parse(endTime ?? '') - Date.parse(startTime ?? ''), 0);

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
  const [median = 0, longest = 0] = [durations[(runs.length - 1) >> 1], durations.at(-1)];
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

function Started({ entry: { startTime, scheduledTime, trigger, late } }: { entry: Entry }): VNode | null {
  if (startTime === null) return null;
  const lateness = `${span(Date.parse(startTime) - Date.parse(scheduledTime))} late`;
  const note = {
    runNow: 'run by hand',
    backfill: 'backfilled',
    schedule: late && `${lateness}: ${LATE_BECAUSE[late]}`,
  };
  return (
    <>
      <Time time={startTime} />
      {note[trigger] && <small>{note[trigger]}</small>}
    </>
  );
}

function Detail({ entry: { error, reason, count = 1, until, attempts } }: { entry: Entry }): VNode {
  const { zone } = useShell();
  const slots = count === 1 ? 'Missed' : `${number(count)} slots up to ${fullTime(until ?? 0, zone)}`;
  return (
    <>
      {reason && `${slots}: ${MISSED_BECAUSE[reason]}.`}
      {error && <ErrorView error={error} />}
      {attempts > 1 && <small>{attempts} attempts</small>}
    </>
  );
}

/** A slot runs again under its own id. A timer's run, or one by hand, has no slot to go back to. */
function RunAgain({ entry, detail: { job, history } }: { entry: Entry; detail: JobDetail }): VNode | null {
  const { scheduledTime: from, until = from, outcome, trigger, count = 1 } = entry;
  if (useShell().about.readOnly || outcome === 'succeeded') return null;
  const isSlot = job.isSchedule && trigger !== 'runNow';
  const successes = history.filter((other) => other.outcome === 'succeeded' && other.trigger !== 'runNow');
  if (
    isSlot &&
    successes.filter(({ scheduledTime }) => scheduledTime >= from && scheduledTime <= until).length >= count
  )
    return <small>succeeded later</small>;
  return (
    <ChangeButton call={isSlot ? 'rerun' : 'runNow'} body={{ name: job.name, ...(isSlot && { from, until }) }}>
      {outcome !== 'missed' ? 'Run again' : isSlot && count > 1 ? 'Run these' : 'Run it'}
    </ChangeButton>
  );
}

export function History({ detail }: { detail: JobDetail }): VNode {
  if (detail.history.length === 0) return <p class="empty">No run has ended, and no slot has been missed.</p>;
  return (
    <table class="history">
      <thead>
        <tr>
          {['Slot', 'Outcome', 'Started', 'Took', 'Detail'].map((label) => (
            <th key={label} scope="col">
              {label}
            </th>
          ))}
          <td />
        </tr>
      </thead>
      <tbody>
        {detail.history.map((entry) => (
          <tr key={`${entry.id ?? entry.scheduledTime} ${entry.endTime ?? ''}`}>
            <th scope="row">
              <Time time={entry.scheduledTime} />
            </th>
            <td>
              <Badge tone={entry.outcome}>{OUTCOME_NAMES[entry.outcome]}</Badge>
            </td>
            <td data-label="Started">
              <Started entry={entry} />
            </td>
            <td data-label="Took">{entry.startTime !== null && span(durationOf(entry))}</td>
            <td>
              <Detail entry={entry} />
            </td>
            <td>
              <RunAgain entry={entry} detail={detail} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
