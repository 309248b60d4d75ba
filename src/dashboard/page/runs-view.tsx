import type { VNode } from 'preact';
import type { Runs } from '../protocol.js';
import { pathOf } from './client.js';
import { EntryCells, EntryTable, keyOf } from './entry.js';
import { Choice, filterIn, HandlerChoice, TextFilter } from './filters.js';
import { capitalised, OUTCOME_NAMES } from './format.js';
import { Pager, useFallBack } from './pager.js';
import { JobLink, LoadFailure, Time } from './parts.js';
import { useScroll } from './route.js';
import { useShell } from './shell.js';
import { useLoad } from './use-load.js';

const OUTCOMES = [
  ['', 'Any'],
  ['problems', 'Any problem'],
  ...Object.entries(OUTCOME_NAMES).map(([value, name]) => [value, capitalised(name)] as const),
] as const;
const PERIODS = [
  ['', 'At any time'],
  ['1h', 'In the last hour'],
  ['24h', 'In the last 24 hours'],
  ['7d', 'In the last 7 days'],
  ['between', 'Between two times'],
] as const;

export function RunsView(): VNode {
  const { route, version, zone } = useShell();
  const textOf = (key: string): string => route.params.get(key) ?? '';
  const { handler = '', inCode = '' } = filterIn(route);
  const [outcome, last] = [textOf('outcome'), textOf('last')];
  const period = last === 'between' ? { from: textOf('from'), until: textOf('until'), zone } : { last };
  const cursor = route.params.getAll('after').at(-1) ?? '';
  const path = pathOf('runs', { handler, inCode, outcome, cursor, ...period });
  const { data, isCurrent, error } = useLoad<Runs>(path, 3000, version);
  useScroll(route, isCurrent);
  const isPastEnd = useFallBack(isCurrent && data?.runs.length === 0);
  return (
    <>
      <div class="toolbar">
        <h1 tabindex={-1}>Runs</h1>
        <HandlerChoice />
        <Choice label="Outcome" value={outcome} choices={OUTCOMES} changesFor={(value) => ({ outcome: value })} />
        <Choice label="Ended" value={last} choices={PERIODS} changesFor={(value) => ({ last: value })} />
        {last === 'between' && (
          <>
            <TextFilter label="From" name="from" type="datetime-local" />
            <TextFilter label="Until" name="until" type="datetime-local" />
          </>
        )}
      </div>
      <LoadFailure error={error} />
      <div class="toolbar summary">
        <p class="muted">The latest to end come first. Only what each job’s history keeps is here.</p>
        {isCurrent && <Pager next={data?.cursor ?? null} />}
      </div>
      <div class="card rows" aria-busy={!isCurrent}>
        {data?.runs.length ? (
          <EntryTable first="Job">
            {data.runs.map((run) => (
              <tr key={`${run.name} ${keyOf(run)}`}>
                <th scope="row">
                  <JobLink name={run.name} />
                  <small>
                    {run.handler}
                    {run.handler !== null && run.startTime === null && ', '}
                    {run.startTime === null && <Time time={run.scheduledTime} />}
                  </small>
                </th>
                <EntryCells name={run.name} entry={run} />
              </tr>
            ))}
          </EntryTable>
        ) : (
          <p class="empty">{isCurrent && !isPastEnd ? 'No such run is on record.' : 'Loading…'}</p>
        )}
      </div>
      {isCurrent && <Pager next={data?.cursor ?? null} isBelow />}
    </>
  );
}
