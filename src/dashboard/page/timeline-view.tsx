import type { ComponentChildren, VNode } from 'preact';
import type { Timeline } from '../protocol.js';
import { pathOf } from './client.js';
import { clockTime, fullTime, number } from './format.js';
import { Card, JobLink, JobLinks, LoadFailure, Search } from './parts.js';
import { useScroll } from './route.js';
import { useShell } from './shell.js';
import { useLoad } from './use-load.js';

const MARKS: Partial<Record<string, string>> = {
  o: 'succeeded',
  x: 'failed',
  m: 'missed',
  r: 'in-flight',
  p: 'planned',
};
const labelOf = (kind = ''): string => kind.replace('-', ' ');

interface Props {
  timeline: Timeline;
}

function Track({
  timeline,
  kind,
  label,
  children,
}: Props & { kind: string; label: string; children: ComponentChildren }): VNode {
  const x = (timeline.now - timeline.from) / timeline.step;
  return (
    <svg
      class={kind}
      viewBox={`0 0 ${timeline.planned.length} 100`}
      preserveAspectRatio="none"
      role="img"
      aria-label={label}
    >
      {children}
      <line x1={x} x2={x} y1={0} y2={100} />
    </svg>
  );
}

function Totals({ timeline }: Props): VNode {
  const { zone } = useShell();
  const { from, step, planned, started } = timeline;
  const totals = planned.map((count, column) => count + (started?.[column] ?? 0));
  const most = Math.max(...totals);
  return (
    <>
      <div>
        <strong>Jobs starting</strong>
        <small>in each 10 minutes; at most {number(most)}</small>
      </div>
      <Track timeline={timeline} kind="totals" label={`Jobs starting in each 10 minutes, at most ${most}`}>
        {totals.map((count, column) => {
          const height = Math.max((count / most) * 100, 1.5);
          return (
            count > 0 && (
              <rect
                key={column}
                class={planned[column] ? 'planned' : 'past'}
                x={column}
                y={100 - height}
                width={0.85}
                height={height}
              >
                <title>{`${fullTime(from + column * step, zone)}: ${count}`}</title>
              </rect>
            )
          );
        })}
      </Track>
    </>
  );
}

function Lane({ timeline, name, marks }: Props & Timeline['lanes'][number]): VNode {
  const { zone } = useShell();
  return (
    <>
      <div class="name">
        <JobLink name={name} />
      </div>
      <Track timeline={timeline} kind="lane" label={`When ${name} ran and will run`}>
        {[...marks.matchAll(/(\S)\1*/g)].map(({ 0: stretch, 1: mark = '', index }) => (
          <rect key={index} class={MARKS[mark]} x={index} y={20} width={stretch.length} height={60}>
            <title>{`${labelOf(MARKS[mark])}, from ${fullTime(timeline.from + index * timeline.step, zone)}`}</title>
          </rect>
        ))}
      </Track>
    </>
  );
}

function Axis({ timeline: { from, step, planned } }: Props): VNode {
  const { zone } = useShell();
  return (
    <>
      <div class="muted">{zone}</div>
      <div class="axis">
        {[-24, -18, -12, -6, 0, 6, 12, 18, 24].map((hours, index) => (
          <span key={hours}>
            {clockTime(from + (index * (planned.length - 1) * step) / 8, zone)}
            <small>{hours === 0 ? 'now' : `${hours > 0 ? '+' : '−'}${Math.abs(hours)} h`}</small>
          </span>
        ))}
      </div>
    </>
  );
}

function Busiest({ timeline: { busiest, from, step, planned } }: Props): VNode {
  const { zone, route } = useShell();
  if (busiest.length === 0) return <p class="muted">No two jobs start within the same 10 minutes.</p>;
  return (
    <ul class="busiest">
      {busiest.map(({ column, names }) => {
        const [count, time] = [planned[column] ?? 0, from + column * step];
        return (
          <li key={column}>
            <strong>{number(count)} jobs</strong> from {fullTime(time, zone)}: <JobLinks names={names} />{' '}
            {count > names.length && (
              <button onClick={() => route.replace({ expand: String(time) })}>Show all {number(count)}</button>
            )}
          </li>
        );
      })}
    </ul>
  );
}

function Chart({ timeline }: Props): VNode {
  const { lanes, jobCount, isPartial, started } = timeline;
  return (
    <section class="card">
      <div class="timeline">
        <Totals timeline={timeline} />
        <Axis timeline={timeline} />
        {lanes.map((lane) => (
          <Lane key={lane.name} timeline={timeline} {...lane} />
        ))}
      </div>
      <p class="legend">
        {Object.values(MARKS).map((kind) => (
          <span key={kind}>
            <i class={kind} />
            {labelOf(kind)}
          </span>
        ))}
      </p>
      <p class="muted">
        {lanes.length < jobCount && `The rows are the first ${lanes.length} of the ${number(jobCount)} jobs counted. `}
        {isPartial && 'There are more, which are not counted. '}
        {started === null && 'With this many jobs, the totals leave out the past. '}
        {lanes.length < jobCount && 'Search to narrow them down. '}
        The past goes back only as far as each job’s history.
      </p>
    </section>
  );
}

export function TimelineView(): VNode {
  const { route, version } = useShell();
  const search = route.params.get('search')?.trim() ?? '';
  const path = pathOf('timeline', { search, expand: route.params.get('expand') ?? '' });
  const { data: timeline, isCurrent, error } = useLoad<Timeline>(path, 15_000, version);
  useScroll(route, isCurrent);
  const nothing = search === '' ? 'There are no jobs.' : `No job has "${search}" in its name.`;
  return (
    <>
      <div class="toolbar">
        <h1 tabindex={-1}>Timeline</h1>
        <Search />
      </div>
      <LoadFailure error={error} />
      {timeline?.jobCount ? (
        <>
          <Card title="Busiest in the next 24 hours">
            <Busiest timeline={timeline} />
          </Card>
          <Chart timeline={timeline} />
        </>
      ) : (
        <p class="card empty">{isCurrent ? nothing : 'Working it out…'}</p>
      )}
    </>
  );
}
