// Every question here goes to an index that holds no healthy job but groups' members, or to the very start of another.
import { messageOf, withoutPasswords } from '../../errors/show.js';
import { within } from '../../time/clock.js';
import { SECOND } from '../../time/units.js';
import type { Connection } from '../engine/connection.js';
import { exists, type Job, queueOf } from '../model/job.js';
import { runInLine } from '../model/line.js';
import { overrunTime } from '../model/overrun.js';
import type { Registry } from '../registry.js';
import { readAll } from '../store/read-all.js';
import type { Store } from '../store/store.js';
import { heldNames } from './activity.js';
import { type Selection, toSelection } from './filter.js';
import type { JobFilter } from './job-filter.js';
import { stateOfSubject, type Subject, withGroups } from './job-info.js';
import { listSubjects } from './list.js';
import * as problem from './problems.js';
import { type HealthProblem, MAX_OF_A_KIND } from './problems.js';
import { type LineWait, lineWaitsOf } from './waits.js';
import type { Workers } from './workers.js';

/** How many jobs `list` would give for each filter. Counting stops at 1,000. */
export interface HealthCounts {
  running: number;
  failing: number;
  paused: number;
  disabled: number;
}

export interface Health {
  /** Whether this scheduler is starting runs. */
  started: boolean;
  /** If false, the counts are 0 and there are no problems, because nothing is known. */
  storeReachable: boolean;
  /** Why the store could not be asked. */
  storeError: string | null;
  /** How many schedulers are started on the store, in all processes. */
  workers: number;
  counts: HealthCounts;
  /** At most 100 of each kind. */
  problems: HealthProblem[];
}

type Findings = Pick<Health, 'workers' | 'counts' | 'problems'>;

const ANSWER_WITHIN = 5 * SECOND;
export const MAX_COUNT = 1000;

/** @internal */
export interface HealthParts {
  readonly store: Pick<Store, 'clock' | 'names' | 'read' | 'earliest' | 'watched' | 'readLimits' | 'queues'>;
  readonly registry: Pick<Registry, 'policyFor'>;
  readonly connection: Pick<Connection, 'borrow'>;
  readonly lifecycle: { readonly isStarted: boolean };
  workers(): Promise<Workers>;
}

/** @internal */
export async function health(parts: HealthParts): Promise<Health> {
  let found: Findings = { workers: 0, counts: { running: 0, failing: 0, paused: 0, disabled: 0 }, problems: [] };
  let storeError: string | null = null;
  try {
    const finding = parts.connection.borrow(() => examine(parts));
    if (await within(ANSWER_WITHIN, finding)) found = await finding;
    else storeError = 'The store did not answer within 5 seconds.';
  } catch (error) {
    storeError = withoutPasswords(messageOf(error));
  }
  return { started: parts.lifecycle.isStarted, storeReachable: storeError === null, storeError, ...found };
}

async function examine(parts: HealthParts): Promise<Findings> {
  const { store } = parts;
  const workers = await parts.workers();
  const select = (filter: JobFilter): Promise<Selection> =>
    toSelection({ store, workers: () => Promise.resolve(workers) }, filter);
  const list = async (filter: JobFilter, limit = MAX_COUNT): Promise<Subject[]> =>
    (await listSubjects(store, await select(filter), { limit })).subjects;
  const count = async (filter: JobFilter): Promise<number> => (await list(filter)).length;
  const running = (await list({ state: 'running' })).map(({ job }) => job);
  const counts = {
    running: running.length,
    failing: await count({ failing: true }),
    paused: await count({ state: 'paused' }),
    disabled: await count({ state: 'disabled' }),
  };
  const faulted = await list({ state: 'faulted' }, MAX_OF_A_KIND);
  const withNoCode = [
    ...(await list({ noHandler: true, state: 'running' }, MAX_OF_A_KIND)),
    ...(await list({ noHandler: true, state: 'scheduled' }, MAX_OF_A_KIND)),
  ];
  const all = [
    ...(await waitingProblems(parts, workers)),
    ...(await runningProblems(parts, workers, running)),
    ...withNoCode.map(({ job }) => problem.noHandler({ name: job.name, queue: queueOf(job) })),
    ...faulted.map(({ job, timedBy }) => problem.faulted(job.name, timedBy)),
    ...(await staleProblems(parts)),
  ];
  const seen = { overdue: 0, overrunning: 0, noHandler: 0, faulted: 0, stale: 0 };
  return { workers: workers.count, counts, problems: all.filter(({ kind }) => ++seen[kind] <= MAX_OF_A_KIND) };
}

async function waitingProblems({ store }: HealthParts, workers: Workers): Promise<HealthProblem[]> {
  const now = store.clock.now();
  const waking = await store.earliest(now, MAX_OF_A_KIND);
  const late = waking.filter((job) => now - job.wakeAt > SECOND && !workers.lackCodeFor(job));
  const jobs = await readAll(
    store,
    late.map(({ name }) => name),
  );
  return late
    .filter(({ wakeAt }, index) => now - wakeAt > (jobs[index]?.spec.rules.grace ?? Infinity))
    .map((job) => problem.overdue(job, workers.count, workers.areFull(job.queue)));
}

/** @param listed - Runs that wait for a retry or a limit are among these. Those in a worker's hands may lie beyond them. */
async function runningProblems(parts: HealthParts, workers: Workers, listed: readonly Job[]): Promise<HealthProblem[]> {
  const { store, registry } = parts;
  const now = store.clock.now();
  const held = await heldNames(store, workers.alive);
  for (const { name } of listed) held.delete(name);
  const jobs = [...listed, ...(await readAll(store, [...held])).filter(exists)];
  const lineWaits = await lineWaitsOf(store, jobs);
  return jobs.flatMap((job) => {
    for (const run of job.progress.runs) {
      const isAbandoned = run.worker !== null && !workers.alive.has(run.worker);
      if (isAbandoned && workers.count === 0) return problem.abandoned(job.name, run);
      const time = isAbandoned ? null : overrunTime(job, run, registry.policyFor(job));
      if (time !== null && time <= now) return problem.overrunning(job.name, run, time);
    }
    const wait = lineWaits.get(job.name);
    return (wait && problemInLine(job, wait, workers, now)) ?? [];
  });
}

function problemInLine(job: Job, wait: LineWait, workers: Workers, now: number): HealthProblem | null {
  const { name, spec } = job;
  const run = runInLine(job);
  const since = (run?.startTime === null ? run.waitingSince : run?.queuedAt) ?? now;
  const waking = { name, queue: queueOf(job), wakeAt: since };
  if (now - since <= spec.rules.grace || workers.lackCodeFor(waking)) return null;
  const isFull = workers.areFull(waking.queue);
  const isUnattended = wait.unattendedFor > Math.max(spec.rules.grace, SECOND);
  if (isFull || isUnattended) return problem.overdue(waking, workers.count, isFull);
  if (wait.pausedUntil - now > spec.rules.grace) return problem.limitPaused(name, wait.key, wait.pausedUntil);
  // A rate that is being met is doing what it was asked to.
  return wait.heldBy === 'rate' ? null : problem.inLine(name, wait.key, since);
}

async function staleProblems({ store }: HealthParts): Promise<HealthProblem[]> {
  const subjects = await withGroups(store, await readAll(store, await store.watched({ kind: 'stale' }, MAX_COUNT)));
  // A member's own record does not know that its group is meant to be idle.
  const isIdle = subjects.map(
    (subject) => subject.timedBy !== subject.job && ['disabled', 'finished'].includes(stateOfSubject(subject)),
  );
  return subjects.filter((_, index) => !isIdle[index]).map(({ job }) => problem.stale(job));
}
