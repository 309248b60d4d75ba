// Every question here goes to an index that holds no healthy job, or to the very start of one that does.
import { messageOf, withoutPasswords } from '../../errors/show.js';
import { within } from '../../time/clock.js';
import { MAX_DURATION } from '../../time/duration.js';
import { SECOND } from '../../time/units.js';
import type { Engine } from '../engine/engine.js';
import { exists, type Job } from '../model/job.js';
import { overrunTime } from '../model/overrun.js';
import { stateOfSubject, withGroups } from './job-info.js';
import { type ListOptions, listSubjects } from './list.js';
import * as problem from './problems.js';
import { type HealthProblem, MAX_OF_A_KIND } from './problems.js';
import { Workers } from './workers.js';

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
const MAX_HELD = 5000;

/** @internal */
export async function health(engine: Engine): Promise<Health> {
  let found: Findings = { workers: 0, counts: { running: 0, failing: 0, paused: 0, disabled: 0 }, problems: [] };
  let storeError: string | null = null;
  try {
    const finding = engine.declarer.borrowStore(() => examine(engine));
    if (await within(ANSWER_WITHIN, finding)) found = await finding;
    else storeError = 'The store did not answer within 5 seconds.';
  } catch (error) {
    storeError = withoutPasswords(messageOf(error));
  }
  return { started: engine.isStarted, storeReachable: storeError === null, storeError, ...found };
}

async function examine(engine: Engine): Promise<Findings> {
  const { store } = engine;
  const workers = await Workers.of(engine);
  const list = async (filter: ListOptions): Promise<Job[]> =>
    (await listSubjects(store, { ...filter, limit: MAX_COUNT })).subjects.map(({ job }) => job);
  const count = async (filter: ListOptions): Promise<number> => (await list(filter)).length;
  const running = await list({ state: 'running' });
  const counts = {
    running: running.length,
    failing: await count({ failing: true }),
    paused: await count({ state: 'paused' }),
    disabled: await count({ state: 'disabled' }),
  };
  const { subjects: faulted } = await listSubjects(store, { state: 'faulted', limit: MAX_OF_A_KIND });
  const all = [
    ...(await waitingProblems(engine, workers)),
    ...(await runningProblems(engine, workers, running)),
    ...faulted.map(({ job, timedBy }) => problem.faulted(job.name, timedBy)),
    ...(await staleProblems(engine)),
  ];
  const seen = { overdue: 0, overrunning: 0, noHandler: 0, faulted: 0, stale: 0 };
  return { workers: workers.count, counts, problems: all.filter(({ kind }) => ++seen[kind] <= MAX_OF_A_KIND) };
}

async function waitingProblems(engine: Engine, workers: Workers): Promise<HealthProblem[]> {
  const now = engine.now();
  const waking = await engine.store.earliest(now + MAX_DURATION, MAX_OF_A_KIND);
  const late = waking.filter((job) => now - job.wakeAt > SECOND && !workers.lackCodeFor(job));
  const jobs = await engine.store.read(late.map(({ name }) => name));
  return [
    ...late
      .filter(({ wakeAt }, index) => now - wakeAt > (jobs[index]?.spec.rules.grace ?? Infinity))
      .map((job) => problem.overdue(job, workers.count)),
    ...waking.filter((job) => workers.lackCodeFor(job)).map(problem.noHandler),
  ];
}

/** @param listed - Runs that wait for a retry or a limit are among these. Those in a worker's hands may lie beyond them. */
async function runningProblems(engine: Engine, workers: Workers, listed: readonly Job[]): Promise<HealthProblem[]> {
  const { store, registry } = engine;
  const now = engine.now();
  const names = new Set(listed.map(({ name }) => name));
  const others = await store.read((await store.held(MAX_HELD)).filter((name) => !names.has(name)));
  return [...listed, ...others.filter(exists)].flatMap((job) => {
    for (const run of job.progress.runs) {
      const isAbandoned = run.worker !== null && !workers.alive.has(run.worker);
      if (isAbandoned && workers.count === 0) return problem.abandoned(job.name, run);
      const isInLine = job.queuedAt !== null && run.state === 'queued';
      if (isInLine && now - (run.waitingSince ?? now) > job.spec.rules.grace) return problem.inLine(job, run);
      const time = isAbandoned ? null : overrunTime(job, run, registry.policyFor(job));
      if (time !== null && time <= now) return problem.overrunning(job.name, run, time);
    }
    return [];
  });
}

async function staleProblems({ store }: Engine): Promise<HealthProblem[]> {
  const subjects = await withGroups(store, await store.read(await store.stale(MAX_COUNT)));
  // A member's own record does not know that its group is meant to be idle.
  const isIdle = subjects.map(
    (subject) => subject.timedBy !== subject.job && ['disabled', 'finished'].includes(stateOfSubject(subject)),
  );
  return subjects.filter((_, index) => !isIdle[index]).map(({ job }) => problem.stale(job));
}
