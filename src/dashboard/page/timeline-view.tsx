import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { counted } from '../../operations/english.js';
import { groupBy } from '../../time/maps.js';
import { HOUR } from '../../time/units.js';
import type { Timeline } from '../protocol.js';
import { pathOf } from './client.js';
import { Search } from './filters.js';
import { clockTime, dayAndTime, fullTime, number } from './format.js';
import { Card, JobLink, JobLinks, LoadFailure } from './parts.js';
import { useScroll } from './route.js';
import { useShell } from './shell.js';
import { useLoad } from './use-load.js';

const MARKS: Partial<Record<string, string>> = {
  o: 'succeeded',
  c: 'cancelled',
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
  const { from, step, planned, ended, failed } = timeline;
  const totals = planned.map((count, column) => count + (ended[column] ?? 0));
  const most = Math.max(...totals);
  // An incident may be one thin bar, so the worst is also told in words.
  const mostFailed = Math.max(...failed);
  const bar = (count: number, column: number, kind: string): VNode | false => {
    const height = Math.max((count / most) * 100, 1.5);
    const counts = `${ended[column] ?? 0} ended, ${failed[column] ?? 0} failed, ${planned[column] ?? 0} planned`;
    return (
      count > 0 && (
        <rect key={`${kind} ${column}`} class={kind} x={column} y={100 - height} width={0.85} height={height}>
          <title>{`${fullTime(from + column * step, zone)}: ${counts}`}</title>
        </rect>
      )
    );
  };
  const sum = (counts: number[]): number => counts.reduce((total, count) => total + count, 0);
  return (
    <>
      <div>
        <strong>Past and planned</strong>
        <small>A bar is 10 minutes. The tallest is {number(most)}.</small>
        <small class="past-total">
          {counted(sum(ended), 'run')} ended, {number(sum(failed))} failed
        </small>
        {mostFailed > 1 && (
          <small class="worst">
            {number(mostFailed)} failed in the 10 minutes from{' '}
            {dayAndTime(from + failed.lastIndexOf(mostFailed) * step, zone)}
          </small>
        )}
      </div>
      <Track
        timeline={timeline}
        kind="totals"
        label={`Runs ended and jobs to start in each 10 minutes, at most ${most}`}
      >
        {totals.map((count, column) => bar(count, column, planned[column] ? 'planned' : 'past'))}
        {failed.map((count, column) => bar(count, column, 'failed'))}
      </Track>
    </>
  );
}

/** Columns in a row that have the same mark. */
interface Stretch {
  readonly mark: string;
  readonly index: number;
  readonly length: number;
}

/** Marks differ in height as well as colour. A lane may have hundreds, so those of a kind are drawn as one path. */
function outlineOf({ mark, index, length }: Stretch): string {
  const height = 'xr'.includes(mark) ? 100 : 'cm'.includes(mark) ? 16 : 60;
  return `M${index} ${(100 - height) / 2}h${length}v${height}h${-length}z`;
}

type Pointing = MouseEvent & { currentTarget: HTMLElement };

function nearestTo({ clientX, currentTarget }: Pointing, stretches: readonly Stretch[], columns: number): Stretch[] {
  const { left, width } = currentTarget.getBoundingClientRect();
  const column = ((clientX - left) / width) * columns;
  const distance = ({ index, length }: Stretch): number => Math.abs(index + length / 2 - column) - length / 2;
  return stretches.toSorted((a, b) => distance(a) - distance(b)).slice(0, 1);
}

function Lane({ timeline, name, marks }: Props & Timeline['lanes'][number]): VNode {
  const { zone } = useShell();
  const { from, step } = timeline;
  const [chosen, choose] = useState<string | null>(null);
  const stretches = Array.from(marks.matchAll(/(\S)\1*/g), ({ 0: { length }, 1: mark = '', index }) => ({
    mark,
    index,
    length,
  }));
  const say = (some: readonly (Stretch | undefined)[]): string =>
    some
      .filter((stretch) => stretch !== undefined)
      .map(({ mark, index, length }) => {
        const [start, end] = [from + index * step, from + (index + length) * step];
        const sayEnd = end - start > 6 * HOUR ? dayAndTime : clockTime;
        return `${labelOf(MARKS[mark])} ${dayAndTime(start, zone)}–${sayEnd(end, zone)}`;
      })
      .join(' · ');
  const sayNearest = (event: Pointing): string => say(nearestTo(event, stretches, marks.length));
  // A finger has no hover. Until it chooses a mark, the latest and the next are named.
  const usual = [stretches.findLast(({ mark }) => mark !== 'p'), stretches.find(({ mark }) => mark === 'p')];
  return (
    <>
      <div class="name">
        <JobLink name={name} />
      </div>
      <div
        onClick={(event) => choose(sayNearest(event))}
        onMouseMove={(event) => (event.currentTarget.title = sayNearest(event))}
      >
        <Track timeline={timeline} kind="lane" label={`When ${name} ran and will run`}>
          {Array.from(
            groupBy(stretches, ({ mark }) => mark),
            ([mark, some]) => (
              <path key={mark} class={MARKS[mark]} d={some.map(outlineOf).join('')} />
            ),
          )}
        </Track>
        <small class={chosen === null ? 'marks untouched' : 'marks'}>{chosen ?? say(usual)}</small>
      </div>
    </>
  );
}

function Axis({ timeline: { from, step, planned, now } }: Props): VNode {
  const { zone } = useShell();
  return (
    <>
      <div class="muted">{zone}</div>
      <div class="axis">
        {[-24, -18, -12, -6, 0, 6, 12, 18, 24].map((hours, index) => (
          <span key={hours}>
            {clockTime(hours === 0 ? now : from + (index * (planned.length - 1) * step) / 8, zone)}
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
            <strong>{number(count)} jobs</strong> in the 10 minutes from {dayAndTime(time, zone)}:{' '}
            <JobLinks names={names} />{' '}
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
  const { lanes, isPartial, isPastPartial } = timeline;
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
        There are at most 60 rows, for jobs that have had trouble or that run in these two days. Search to see others.{' '}
        {isPartial && 'There are more jobs than could be counted, so more may start than is shown. '}
        {isPastPartial && 'The totals of the past are from the first 300 jobs that have run. '}A row goes back only as
        far as its job’s history. Click or tap a row for the time of the nearest mark.
      </p>
    </section>
  );
}

export function TimelineView(): VNode {
  const { route, version } = useShell();
  const search = route.params.get('search')?.trim() ?? '';
  const query = { search, expand: route.params.get('expand') ?? '' };
  // The first answer plans only a few jobs, so that it comes soon. If there are more, every later one plans them all.
  const [searchWithMore, setSearchWithMore] = useState<string | null>(null);
  const plansAll = searchWithMore === search;
  const path = pathOf('timeline', plansAll ? query : { ...query, first: '1' });
  const { data: timeline, isCurrent, error } = useLoad<Timeline>(path, 15_000, version);
  const hasMore = !plansAll && isCurrent && timeline?.isPartial === true;
  useEffect(() => {
    if (hasMore) setSearchWithMore(search);
  }, [hasMore, search]);
  const isCounting = hasMore || (plansAll && !isCurrent);
  useScroll(route, isCurrent);
  const nothing =
    search === ''
      ? 'Nothing has run in the last 24 hours, or is planned for the next.'
      : `No job has "${search}" in its name.`;
  return (
    <>
      <div class="toolbar">
        <h1 tabindex={-1}>Timeline</h1>
        <Search />
      </div>
      <LoadFailure error={error} />
      {timeline && (timeline.lanes.length > 0 || timeline.ended.some(Boolean)) ? (
        <>
          <Card title="Busiest in the next 24 hours">
            {isCounting ? (
              <p class="muted">Still counting the jobs that are to start…</p>
            ) : (
              <Busiest timeline={timeline} />
            )}
          </Card>
          <Chart timeline={timeline} />
        </>
      ) : (
        <p class="card empty">{isCurrent ? nothing : 'Working it out…'}</p>
      )}
    </>
  );
}
