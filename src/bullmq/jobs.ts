// Redis has no row locks. Jobs are read, decided on in this process, and written on the condition of their versions.
// Reservations and holds only make conflicts rare, so nothing is lost when one runs out.
import { type Job, newToken } from '../scheduler/model/job.js';
import { type Commit, commitOf, isEmpty, NONE_REFUSED, type Refusals } from '../scheduler/store/commit.js';
import { type Backlog, BATCH_BYTES, type JobStore, type QueueStatus, type Quota } from '../scheduler/store/store.js';
import { monotonic } from '../time/server-clock.js';
import { SECOND } from '../time/units.js';
import type { Alarms } from './alarms.js';
import { type CommitOptions, type Reservation, sendCommit } from './commit.js';
import { decodeRow, FRONT_OF, HELD_JOBS, type JobRow, READ_JOBS } from './records.js';
import { finite, script, type Scripts } from './scripts.js';

/** How long a job that has been read for a claim is kept from other claims. The claim's commit ends that. */
const RESERVED_FOR = SECOND;
// A process that dies while it holds jobs keeps others off them for this long, and for a few of its round trips.
const SHORTEST_HOLD = 250;
const LONGEST_HOLD = 10 * SECOND;

type BacklogRow = [due: number, dueSince: string | null, nextWake: string | null];

const PEEK = script(
  'peek',
  `${FRONT_OF}
local function backlogOf(set, count, except)
  local hasExceptions = next(except) ~= nil
  local _, times = frontOf(set, now, hasExceptions and count or 1, except)
  local due = hasExceptions and #times or call('ZCOUNT', set, '-inf', now)
  local later = call('ZRANGEBYSCORE', set, '(' .. now, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)
  return {due, times[1] or false, later[2] or false}
end

local skip = setOf(args.skip)
local statuses = {}
for i, quota in ipairs(args.queues) do
  local jobs = backlogOf(key('due', quota.queue), quota.count, skip)
  local lines = backlogOf(key('dueLines', quota.queue), quota.count, {})
  statuses[i] = {quota.queue, jobs, lines}
end
return statuses`,
);

/** Reads the earliest due jobs, and puts off their wake times, so that workers do not all read the same ones. */
const RESERVE = script(
  'reserve',
  `${FRONT_OF}${READ_JOBS}${HELD_JOBS}
local except = heldJobs()
for _, name in ipairs(args.skip) do except[name] = true end
local reservedUntil = tostring(now + ${RESERVED_FOR})
local rows, wakeTimes = {}, {}
for _, quota in ipairs(args.quotas) do
  local due = key('due', quota.queue)
  local names, times = frontOf(due, now, quota.count, except)
  local moves = {}
  for i, row in ipairs((readJobs(names, quota.bytes))) do
    table.insert(rows, row)
    table.insert(wakeTimes, times[i])
    table.insert(moves, reservedUntil)
    table.insert(moves, names[i])
  end
  if #moves > 0 then call('ZADD', due, unpack(moves)) end
end
return {rows, wakeTimes}`,
);

/** Reads the named jobs that nobody else holds, and holds them. */
const HOLD = script(
  'hold',
  `${READ_JOBS}${HELD_JOBS}
local held = heldJobs()
local free, locked = {}, {}
for _, name in ipairs(args.names) do table.insert(held[name] and locked or free, name) end
local rows = readJobs(free, ${BATCH_BYTES})
local hold = {owner = args.hold, expiresAt = now + args.duration, names = {unpack(free, 1, #rows)}}
if #rows > 0 then call('HSET', key('holds'), hold.owner, cjson.encode(hold)) end
return {rows, locked}`,
);

const READ = script('read', `${READ_JOBS}\nreturn (readJobs(args.names, ${BATCH_BYTES}))`);

function decodeBacklog([due, dueSince, nextWake]: BacklogRow): Backlog {
  return {
    due,
    dueSince: dueSince === null ? null : Number(dueSince),
    nextWake: nextWake === null ? null : Number(nextWake),
  };
}

export class Jobs implements JobStore {
  /** How long the last `lock` took. */
  private lockTime = 0;

  /** @param origin - Marks this process's notices. */
  constructor(
    private readonly scripts: Scripts,
    private readonly alarms: Pick<Alarms, 'add'>,
    private readonly origin: string,
  ) {}

  async peek(queues: readonly Pick<Quota, 'queue' | 'count'>[], skip: readonly string[]): Promise<QueueStatus[]> {
    const rows = await this.scripts.run<[string, BacklogRow, BacklogRow][]>(PEEK, {
      queues: queues.map(({ queue, count }) => ({ queue, count: finite(count) })),
      skip,
    });
    return rows.map(([queue, jobs, lines]) => ({ queue, jobs: decodeBacklog(jobs), lines: decodeBacklog(lines) }));
  }

  async claim(quotas: readonly Quota[], skip: readonly string[], decide: (jobs: Job[]) => Commit): Promise<Refusals> {
    const [rows, wakeTimes] = await this.scripts.run<[Required<JobRow>[], string[]]>(RESERVE, { quotas, skip });
    const reserved = rows.map(([name, version], i): Reservation => ({ name, version, wakeAt: wakeTimes[i] as string }));
    const commit = decide(rows.map(decodeRow) as Job[]);
    const written = new Set(commit.jobs.map(({ job }) => job.name));
    const refusals = await this.send(commit, { unreserved: reserved.filter(({ name }) => !written.has(name)) });
    const locked = new Set(refusals.locked);
    await this.send(commitOf([]), { unreserved: reserved.filter(({ name }) => locked.has(name)) });
    return refusals;
  }

  async lock(names: readonly string[], decide: (jobs: ReadonlyMap<string, Job | null>) => Commit): Promise<Refusals> {
    const hold = String(newToken());
    const duration = Math.ceil(Math.min(SHORTEST_HOLD + 2 * this.lockTime, LONGEST_HOLD));
    const startedAt = monotonic();
    const [rows, locked] = await this.scripts.run<[JobRow[], string[]]>(HOLD, { names, hold, duration });
    const commit = decide(new Map(rows.map((row) => [row[0], decodeRow(row)])));
    const refusals = await this.send(commit, rows.length > 0 ? { hold } : {});
    this.lockTime = monotonic() - startedAt;
    return { conflicts: refusals.conflicts, locked: [...locked, ...refusals.locked] };
  }

  commit(commit: Commit): Promise<Refusals> {
    return this.send(commit, {});
  }

  async read(names: readonly string[]): Promise<(Job | null)[]> {
    const rows = await this.scripts.run<JobRow[]>(READ, { names });
    return rows.map(decodeRow);
  }

  private async send(commit: Commit, { hold, unreserved = [] }: CommitOptions): Promise<Refusals> {
    if (isEmpty(commit) && hold === undefined && unreserved.length === 0) return NONE_REFUSED;
    const { alarmAt, ...refusals } = await sendCommit(this.scripts, commit, { from: this.origin, hold, unreserved });
    if (alarmAt !== null) void this.alarms.add(alarmAt);
    return refusals;
  }
}
