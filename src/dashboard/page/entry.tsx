// What a job's history and the view of all runs both show of an entry.
import type { ComponentChildren, VNode } from 'preact';
import type { Entry } from '../protocol.js';
import { fullTime, number, OUTCOME_NAMES, span } from './format.js';
import { RunOutput } from './output.js';
import { Badge, ErrorView, Time } from './parts.js';
import { useShell } from './shell.js';

const MISSED_BECAUSE = {
  late: 'the process or its store was down or late',
  overlap: 'an earlier run was still going',
  catchUpLimit: 'it was too far behind',
  change: 'the schedule changed',
  paused: 'the job was paused or disabled',
  shutdown: 'it was shut down',
};
const LATE_BECAUSE = {
  down: 'the process or its store was down or blocked',
  overlap: 'an earlier run was still going',
  concurrency: 'the process was full',
  limit: 'it waited for its limit',
  rate: 'it waited under a rate limit',
};

export const durationOf = ({ startTime, endTime }: Entry): number =>
  Math.max(Date.parse(endTime ?? '') - Date.parse(startTime ?? ''), 0);

export const keyOf = ({ id, scheduledTime, endTime }: Entry): string => `${id ?? scheduledTime} ${endTime ?? ''}`;

export function Started({
  entry,
}: {
  entry: Pick<Entry, 'startTime' | 'scheduledTime' | 'trigger' | 'late'>;
}): VNode | null {
  const { startTime, scheduledTime, trigger, late } = entry;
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

function Detail({ name, entry }: { name: string; entry: Entry }): VNode {
  const { error, reason, count = 1, isAtLeast, until, attempts, outcome, hasOutput } = entry;
  const { zone } = useShell();
  const many = `${isAtLeast ? 'At least ' : ''}${number(count)} slots up to ${fullTime(until ?? 0, zone)}`;
  return (
    <>
      {reason && `${count === 1 && !isAtLeast ? 'Missed' : many}: ${MISSED_BECAUSE[reason]}.`}
      {error && outcome === 'cancelled' && <small>It was cancelled after this failure.</small>}
      {error && <ErrorView error={error} />}
      {attempts > 1 && <small>{attempts} attempts</small>}
      {hasOutput && <RunOutput name={name} entry={entry} />}
    </>
  );
}

export function EntryTable({
  first,
  last,
  children,
}: {
  first: string;
  last?: boolean;
  children: ComponentChildren;
}): VNode {
  return (
    <table class="history">
      <thead>
        <tr>
          {[first, 'Outcome', 'Started', 'Took', 'Detail'].map((label) => (
            <th key={label} scope="col">
              {label}
            </th>
          ))}
          {last && <td />}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}

/** The cells that follow the first. */
export function EntryCells({ name, entry }: { name: string; entry: Entry }): VNode {
  return (
    <>
      <td>
        <Badge tone={entry.outcome}>{OUTCOME_NAMES[entry.outcome]}</Badge>
      </td>
      <td data-label="Started">
        <Started entry={entry} />
      </td>
      <td data-label="Took">{entry.startTime !== null && span(durationOf(entry))}</td>
      <td>
        <Detail name={name} entry={entry} />
      </td>
    </>
  );
}
