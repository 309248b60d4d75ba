// Each handler's last two days, hour by hour, and what it has under way.
import type { Caps } from '../scheduler/model/limit-options.js';
import { TALLY_STEP } from '../scheduler/model/tallies.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { formatDuration } from '../time/duration.js';
import { entryOf } from '../time/maps.js';
import { DAY, HOUR } from '../time/units.js';
import { FAILURES, RUNS, COMPLETED_RUNS } from './outcomes.js';
import type { HandlerFigures, Handlers, Hour } from './protocol.js';

const NAMES_SHOWN = 5;

function describeLimit(caps: Caps | null): string | null {
  if (caps === null) return null;
  const { concurrency, perTenant, rate } = caps;
  const parts = [
    concurrency !== null && `${concurrency} at once`,
    perTenant !== null && `${perTenant} at once for each tenant`,
    rate !== null && `${rate.max} in ${formatDuration(rate.per, 'long')}`,
  ];
  return parts.filter(Boolean).join(', ') || null;
}

export async function readHandlers(scheduler: Scheduler): Promise<Handlers> {
  const activity = await scheduler.inspector.handlerActivity();
  const now = scheduler.now().getTime();
  const from = now - (now % TALLY_STEP) + TALLY_STEP - 2 * DAY;
  const figures = new Map<string | null, HandlerFigures>();
  const figuresOf = (handler: string | null): HandlerFigures =>
    entryOf(figures, handler, () => ({
      handler,
      limit: describeLimit(handler === null ? null : scheduler.inspector.limitOfHandler(handler)),
      running: 0,
      runningNames: [],
      waiting: 0,
      heldUntil: null,
      hours: Array.from({ length: (2 * DAY) / HOUR }, () => ({ runs: 0, failures: 0, completedRuns: 0, duration: 0 })),
    }));

  for (const handler of scheduler.handlerNames) figuresOf(handler);
  for (const { handler, running, waiting, heldUntil } of activity)
    Object.assign(figuresOf(handler), {
      running: running.length,
      runningNames: running.slice(0, NAMES_SHOWN),
      waiting,
      heldUntil,
    });
  for (const { queue, step, outcome, count, duration } of await scheduler.inspector.tallies(from)) {
    const hour: Hour | undefined = figuresOf(queue || null).hours[Math.floor((step - from) / HOUR)];
    if (hour === undefined) continue;
    if (RUNS.includes(outcome)) hour.runs += count;
    if (FAILURES.includes(outcome)) hour.failures += count;
    if (!COMPLETED_RUNS.includes(outcome)) continue;
    hour.completedRuns += count;
    hour.duration += duration;
  }
  const handlers = [...figures.values()].sort((a, b) => (a.handler ?? '').localeCompare(b.handler ?? ''));
  return { from, handlers };
}
