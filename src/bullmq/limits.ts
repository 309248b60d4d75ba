import { type Job, newToken } from '../scheduler/model/job.js';
import type { LimitRecord, LimitStore, LineQuery } from '../scheduler/store/limit-store.js';
import type { Quota } from '../scheduler/store/store.js';
import { decodeRow, FRONT_OF, type JobRow, READ_JOBS } from './records.js';
import { finite, script, type Scripts } from './scripts.js';

type LimitRow = [
  key: string,
  record: [version: string | null, state: string | null, pausedUntil: string | null],
  running: [tenant: string, places: string][],
  lines: [queue: string, version: string, wakeAt: string][],
];

const READ_LIMIT = `
local function entriesOf(hash)
  local values = call('HGETALL', hash)
  local entries = {}
  for i = 1, #values, 2 do table.insert(entries, {values[i], values[i + 1]}) end
  return entries
end

local function readLimit(limit)
  local record = call('HMGET', key('limit', limit), 'version', 'state', 'pausedUntil')
  local lines = {}
  for i, entry in ipairs(entriesOf(key('lines', limit))) do
    local queue, version = unpack(entry)
    lines[i] = {queue, version, call('ZSCORE', key('dueLines', queue), limit)}
  end
  return {limit, record, entriesOf(key('running', limit)), lines}
end`;

const CLAIM_LINES = script(
  'claimLines',
  `${READ_LIMIT}
local limits, isListed = {}, {}
for _, quota in ipairs(args.quotas) do
  local due = key('dueLines', quota.queue)
  for _, limit in ipairs(call('ZRANGEBYSCORE', due, '-inf', now, 'LIMIT', 0, quota.count)) do
    call('ZADD', due, args.wakeAt, limit)
    call('HSET', key('lines', limit), quota.queue, args.version)
    if not isListed[limit] then table.insert(limits, limit) end
    isListed[limit] = true
  end
end
local rows = {}
for i, limit in ipairs(limits) do rows[i] = readLimit(limit) end
return rows`,
);

const READ_LIMITS = script(
  'readLimits',
  `${READ_LIMIT}
local rows = {}
for i, limit in ipairs(args.keys) do rows[i] = readLimit(limit) end
return rows`,
);

const READ_LINES = script(
  'readLines',
  `${FRONT_OF}${READ_JOBS}
local skip = setOf(args.skip)

local function firstJobs(query, tenant, count)
  return (frontOf(key('waiting', query.key, query.queue, tenant), '+inf', count, skip))
end

local function tenantsFor(query)
  local except = setOf(query.exceptTenants)
  local tenants = {}
  local function takeBetween(least, greatest)
    while #tenants < query.count do
      local tenant = call('ZRANGEBYLEX', key('tenants', query.key, query.queue), least, greatest, 'LIMIT', 0, 1)[1]
      if not tenant then return end
      if not except[tenant] and #firstJobs(query, tenant, 1) > 0 then table.insert(tenants, tenant) end
      least = '(' .. tenant
    end
  end
  if query.afterTenant then
    takeBetween('(' .. query.afterTenant, '+')
    takeBetween('-', '[' .. query.afterTenant)
  else
    takeBetween('-', '+')
  end
  return tenants
end

local answers = {}
local bytes = args.bytes
for i, query in ipairs(args.queries) do
  local tenants = tenantsFor(query)
  local each = math.min(math.ceil(query.count / #tenants), query.perTenant)
  local names = {}
  for _, tenant in ipairs(tenants) do
    for _, name in ipairs(firstJobs(query, tenant, each)) do table.insert(names, name) end
  end
  answers[i], bytes = readJobs(names, bytes)
  if bytes < 0 then break end
end
return answers`,
);

/** @param claimedVersion - The version that the call has given to the lines that it claimed. */
function decodeLimit([key, record, running, lines]: LimitRow, claimedVersion?: string): LimitRecord {
  const [version, state, pausedUntil] = record;
  return {
    key,
    version: Number(version ?? 0),
    state,
    pausedUntil: Number(pausedUntil ?? 0),
    running: new Map(running.map(([tenant, places]) => [tenant, Number(places)])),
    lines: lines.map(([queue, version, wakeAt]) => ({
      queue,
      wakeAt: Number(wakeAt),
      version: Number(version),
      isClaimed: version === claimedVersion,
    })),
  };
}

export class Limits implements LimitStore {
  constructor(private readonly scripts: Scripts) {}

  async claimLines(quotas: readonly Pick<Quota, 'queue' | 'count'>[], until: number): Promise<LimitRecord[]> {
    const version = String(newToken());
    const rows = await this.scripts.run<LimitRow[]>(CLAIM_LINES, { quotas, version, wakeAt: String(until) });
    return rows.map((row) => decodeLimit(row, version));
  }

  async readLimits(keys: readonly string[]): Promise<LimitRecord[]> {
    const rows = await this.scripts.run<LimitRow[]>(READ_LIMITS, { keys });
    return rows.map((row) => decodeLimit(row));
  }

  async readLines(queries: readonly LineQuery[], skip: readonly string[], bytes: number): Promise<Job[][]> {
    const answers = await this.scripts.run<JobRow[][]>(READ_LINES, {
      queries: queries.map((query) => ({
        ...query,
        afterTenant: query.afterTenant ?? undefined,
        perTenant: finite(query.perTenant),
      })),
      skip,
      bytes: finite(bytes),
    });
    return answers.map((rows) => rows.map(decodeRow) as Job[]);
  }
}
