// The rule of a limit: which of the runs that wait in its lines start now. It does no I/O.
import { addTo, groupBy, totalOf } from '../../time/maps.js';
import type { StartWindow } from './change.js';
import type { Caps } from './limit-options.js';

type Rate = NonNullable<Caps['rate']>;

/** What is kept about a limit from one look to the next. */
export interface LimitState {
  /** Those of the last run that was looked at. They say how much of a line is worth reading. */
  readonly caps: Caps | null;
  readonly lastTenant: string | null;
  /** When the last run under a rate was to start. */
  readonly lastStartAt: number | null;
  /** Whether the last look found runs that no longer belong in the line. If so, more are read than could start. */
  readonly isSendingOut?: true;
  /** When a look last found the limit paused. */
  readonly pauseSeenAt?: number;
  /** What the runs that were left in line are waiting for. */
  readonly heldBy: 'limit' | 'rate' | 'concurrency';
}

const NEW_LIMIT: LimitState = { caps: null, lastTenant: null, lastStartAt: null, heldBy: 'limit' };

export function readLimitState(text: string | null): LimitState {
  return text === null ? NEW_LIMIT : { ...NEW_LIMIT, ...(JSON.parse(text) as Partial<LimitState>) };
}

export interface Waiter {
  readonly queue: string;
  readonly tenant: string;
  readonly queuedAt: number;
  /** Null if the run is another worker's to start. */
  readonly caps: Caps | null;
}

export interface Timing {
  readonly now: number;
  /** The soonest that a run could begin, since its start must be committed first. */
  readonly earliest: number;
  /** Runs under a rate are started up to this time, since the next look cannot be counted on to come sooner. */
  readonly latest: number;
}

/** Why no more runs were started. After `more`, the lines have to be read again. */
export type Stop<Each> =
  | { readonly reason: 'full' | 'noRoom' | 'more' }
  | { readonly reason: 'rate'; readonly until: number }
  | { readonly reason: 'othersTurn'; readonly waiter: Each };

export interface Start<Each> {
  readonly waiter: Each;
  readonly window: StartWindow | null;
  readonly stateBefore: LimitState;
}

export interface Turns<Each> {
  readonly starts: readonly Start<Each>[];
  readonly state: LimitState;
  readonly stop: Stop<Each>;
}

const MARGIN = 0.05;
// A timer is not more exact than this.
const SHORTEST_MARGIN = 3;
const LONGEST_MARGIN = 250;

/** A run may begin this much after its time. Runs are spaced as if `per` were that much longer, so the rate still holds. */
function marginOf({ per }: Rate): number {
  return Math.min(Math.max(per * MARGIN, SHORTEST_MARGIN), LONGEST_MARGIN);
}

function spacingOf(rate: Rate): number {
  return (rate.per + marginOf(rate)) / rate.max;
}

/** When the rate lets the next run start. */
function nextStartAt({ lastStartAt }: LimitState, rate: Rate | null, { earliest }: Timing): number {
  if (rate === null || lastStartAt === null) return earliest;
  const next = lastStartAt + spacingOf(rate);
  // A look that comes a little late loses nothing, as long as the run can still begin within the margin.
  return next >= earliest - marginOf(rate) / 2 ? next : earliest;
}

/** From when the runs that have been started no longer count toward the rate. */
export function rateSpentAt({ caps, lastStartAt }: LimitState): number {
  return caps?.rate && lastStartAt !== null ? lastStartAt + spacingOf(caps.rate) : -Infinity;
}

/** How many runs could start at most, going by the caps that were last seen. */
export function mostStarts(state: LimitState, running: number, timing: Timing): number {
  const { concurrency = null, rate = null } = state.caps ?? {};
  const underRate = rate ? (timing.latest - nextStartAt(state, rate, timing)) / spacingOf(rate) + 1 : Infinity;
  return Math.floor(Math.min((concurrency ?? Infinity) - running, underRate));
}

/** The tenants take turns, beginning after the last to have had one. Each tenant's runs keep their order. */
function inTurn<Each extends Waiter>(waiters: readonly Each[], lastTenant: string | null): Each[] {
  const byTenant = groupBy(waiters, ({ tenant }) => tenant);
  const tenants = [...byTenant.keys()].sort();
  const passed = lastTenant === null ? 0 : tenants.filter((tenant) => tenant <= lastTenant).length;
  const lines = [...tenants.slice(passed), ...tenants.slice(0, passed)].map((tenant) =>
    knownFront(byTenant.get(tenant) ?? []),
  );
  return lines
    .flatMap((line, place) => line.map((waiter, round) => ({ waiter, round, place })))
    .sort((a, b) => a.round - b.round || a.place - b.place)
    .map(({ waiter }) => waiter);
}

/** One tenant's runs in order, up to the last that was read of any one queue. What follows that is not known. */
function knownFront<Each extends Waiter>(waiters: readonly Each[]): Each[] {
  const sorted = waiters.toSorted((a, b) => a.queuedAt - b.queuedAt);
  const lastOfQueue = new Map(sorted.map(({ queue }, index) => [queue, index]));
  return sorted.slice(0, Math.min(...lastOfQueue.values()) + 1);
}

/**
 * @param running - How many runs each tenant has in flight.
 * @param takePlace - Takes a place in this process for the run, or gives false if there is none.
 */
export function takeTurns<Each extends Waiter>(
  before: LimitState,
  running: ReadonlyMap<string, number>,
  waiters: readonly Each[],
  timing: Timing,
  takePlace: (waiter: Each) => boolean,
): Turns<Each> {
  const starts: Start<Each>[] = [];
  const inFlight = new Map(running);
  const cappedTenants = new Set<string>();
  let total = totalOf(running);
  let state = before;
  let isOutOfRoom = false;

  const stopFor = (caps: Caps | null): Stop<Each> | null => {
    if (total >= (caps?.concurrency ?? Infinity)) return { reason: 'full' };
    const until = nextStartAt(state, caps?.rate ?? null, timing);
    return until > timing.latest ? { reason: 'rate', until } : null;
  };
  const end = (stop: Stop<Each>): Turns<Each> => ({ starts, state: { ...state, heldBy: heldBy(stop, state) }, stop });

  for (const waiter of inTurn(waiters, before.lastTenant)) {
    const { tenant } = waiter;
    const caps = waiter.caps ?? state.caps;
    state = { ...state, caps };
    if ((inFlight.get(tenant) ?? 0) >= (caps?.perTenant ?? Infinity)) cappedTenants.add(tenant);
    if (cappedTenants.has(tenant)) continue;
    const stop = stopFor(caps);
    if (stop) return end(stop);
    if (waiter.caps === null) return end({ reason: 'othersTurn', waiter });
    if (!takePlace(waiter)) {
      isOutOfRoom = true;
      continue;
    }
    const { rate } = waiter.caps;
    const from = nextStartAt(state, rate, timing);
    // A little of the margin is left for the time between the last look at the clock and the handler's call.
    starts.push({ waiter, window: rate && { from, until: from + 0.9 * marginOf(rate) }, stateBefore: state });
    state = { ...state, lastTenant: tenant, lastStartAt: rate ? from : state.lastStartAt };
    total++;
    addTo(inFlight, tenant, 1);
  }

  if (isOutOfRoom) return end(stopFor(state.caps) ?? { reason: 'noRoom' });
  // With other caps than those that the lines were read by, other runs may be at their front.
  const hasLearned = state.caps?.perTenant !== before.caps?.perTenant;
  return end(stopFor(state.caps) ?? { reason: starts.length > 0 || hasLearned ? 'more' : 'full' });
}

function heldBy({ reason }: Stop<unknown>, state: LimitState): LimitState['heldBy'] {
  if (reason === 'full') return 'limit';
  if (reason === 'rate') return 'rate';
  return reason === 'noRoom' ? 'concurrency' : state.heldBy;
}
