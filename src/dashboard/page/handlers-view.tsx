import type { VNode } from 'preact';
import { HOUR } from '../../time/units.js';
import type { HandlerFigures, Handlers, Hour } from '../protocol.js';
import { IN_CODE, ofHandler } from './filters.js';
import { fullTime, number, span } from './format.js';
import { JobLinks, LoadFailure } from './parts.js';
import { useScroll } from './route.js';
import { useShell } from './shell.js';
import { useLoad } from './use-load.js';

interface Measure {
  readonly label: string;
  readonly tone: string;
  /** NaN if there were no runs to judge by. */
  readonly of: (hour: Hour) => number;
  readonly say: (value: number) => string;
  /** What a full bar stands for, if that is not the highest hour. */
  readonly fullScale?: number;
}

const MEASURES: readonly Measure[] = [
  { label: 'Runs', tone: 'scheduled', of: ({ runs }) => runs, say: number },
  {
    label: 'Failure rate',
    tone: 'failed',
    of: ({ runs, failures }) => failures / runs,
    fullScale: 1,
    say: (rate) => rate.toLocaleString('en-GB', { style: 'percent', maximumSignificantDigits: rate > 0.99 ? 5 : 2 }),
  },
  {
    label: 'Mean duration',
    tone: 'scheduled',
    of: ({ completedRuns, duration }) => duration / completedRuns,
    say: span,
  },
];

function totalOf(hours: readonly Hour[]): Hour {
  const sum = (key: keyof Hour): number => hours.reduce((total, hour) => total + hour[key], 0);
  return {
    runs: sum('runs'),
    failures: sum('failures'),
    completedRuns: sum('completedRuns'),
    duration: sum('duration'),
  };
}

function Figure({ measure, hours, from }: { measure: Measure; hours: readonly Hour[]; from: number }): VNode {
  const { zone } = useShell();
  const say = (hour: Hour): string => {
    if (!Number.isNaN(measure.of(hour))) return measure.say(measure.of(hour));
    return hour.runs === 0 ? 'no runs' : 'not known';
  };
  const day = hours.length / 2;
  const most = measure.fullScale ?? Math.max(...hours.map((hour) => measure.of(hour) || 0));
  return (
    <figure>
      <figcaption>
        <small>{measure.label}</small>
        <strong>{say(totalOf(hours.slice(day)))}</strong>{' '}
        <span class="muted">(day before: {say(totalOf(hours.slice(0, day)))})</span>
      </figcaption>
      <svg
        viewBox={`0 0 ${hours.length} 100`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${measure.label} in each hour`}
      >
        {hours.map((hour, index) => {
          const height = Math.max((measure.of(hour) / most) * 100, 4);
          return (
            measure.of(hour) > 0 && (
              <rect
                key={index}
                class={index < day ? 'past' : measure.tone}
                x={index}
                y={100 - height}
                width={0.8}
                height={height}
              >
                <title>{`${fullTime(from + index * HOUR, zone)}: ${say(hour)}`}</title>
              </rect>
            )
          );
        })}
        <line x1={day - 0.1} x2={day - 0.1} y1={0} y2={100} />
      </svg>
    </figure>
  );
}

function Handler({ figures, from }: { figures: HandlerFigures; from: number }): VNode {
  const { route, zone } = useShell();
  const { handler, limit, running, runningNames, waiting, heldUntil, hours } = figures;
  const filter = ofHandler(handler);
  return (
    <section class="card handler" aria-label={handler ?? IN_CODE}>
      <div>
        <h2>{handler ?? IN_CODE}</h2>
        <p>
          <a href={route.to({ ...filter, show: 'running' })}>
            {number(running)} running, {number(waiting)} waiting
          </a>
        </p>
        {heldUntil !== null && <p class="error">A RateLimitError holds them back until {fullTime(heldUntil, zone)}.</p>}
        {running > 0 && (
          <small>
            Running: <JobLinks names={runningNames} />
            {running > runningNames.length && ' and more'}
          </small>
        )}
        {limit !== null && <small>Limit: {limit}</small>}
        <p>
          <a href={route.to(filter)}>Its jobs</a> · <a href={route.to({ ...filter, runs: '1' })}>Its runs</a>
        </p>
      </div>
      {MEASURES.map((measure) => (
        <Figure key={measure.label} measure={measure} hours={hours} from={from} />
      ))}
    </section>
  );
}

export function HandlersView(): VNode {
  const { route, version } = useShell();
  const { data, isCurrent, error } = useLoad<Handlers>('handlers', 4000, version);
  useScroll(route, isCurrent);
  return (
    <>
      <div class="toolbar">
        <h1 tabindex={-1}>Handlers</h1>
      </div>
      <LoadFailure error={error} />
      {data?.handlers.length ? (
        <>
          <p class="muted lead">
            The figures are for the last 24 hours. Each chart has a bar for each hour of two days, with the day before
            on the left, in grey. A job that is waiting needs a place under its limit, or is going to retry. The mean
            duration includes any waits between attempts, and leaves out runs that were cancelled or interrupted.
          </p>
          {data.handlers.map((figures) => (
            <Handler key={figures.handler} figures={figures} from={data.from} />
          ))}
        </>
      ) : (
        <p class="card empty">{isCurrent ? 'There are no handlers or jobs.' : 'Loading…'}</p>
      )}
    </>
  );
}
