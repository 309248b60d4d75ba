// The one script that changes jobs. Its arguments are made in commit.ts.
import { SET_ALARM } from './alarms.js';
import { ANNOUNCE } from './notices.js';
import { HELD_JOBS, NAMES_KEY } from './records.js';
import { script } from './scripts.js';

/** Commands are gathered by key, so that a batch makes few of them. Removals are made before additions. */
const GATHER = `
local gathered = {HDEL = {}, ZREM = {}, HSET = {}, ZADD = {}}
local counts = {}

local function gather(command, target, first, second)
  local values = gathered[command][target]
  if not values then
    values = {}
    gathered[command][target] = values
  end
  values[#values + 1] = first
  values[#values + 1] = second
end

local function addCount(hash, field, amount)
  counts[hash] = counts[hash] or {}
  counts[hash][field] = (counts[hash][field] or 0) + amount
end

local function flush()
  for _, command in ipairs({'HDEL', 'ZREM', 'HSET', 'ZADD'}) do
    for target, values in pairs(gathered[command]) do
      -- unpack gives fewer than 8,000 values.
      for first = 1, #values, 4000 do
        call(command, target, unpack(values, first, math.min(first + 3999, #values)))
      end
    end
  end
  for hash, amounts in pairs(counts) do
    for field, amount in pairs(amounts) do
      if amount ~= 0 and call('HINCRBY', hash, field, amount) == 0 then call('HDEL', hash, field) end
    end
  end
end`;

const INDEXES = `
local QUEUES, HOLDERS = key('queues'), key('holders')

-- The sorted sets that a job is in, each with its score there. Its wake time is kept apart.
local function setsOf(index)
  local combinations = {{}}
  for _, condition in ipairs(conditionsOf(index)) do
    for i = 1, #combinations do
      local longer = {unpack(combinations[i])}
      table.insert(longer, condition)
      table.insert(combinations, longer)
    end
  end
  local sets = {}
  for _, conditions in ipairs(combinations) do sets[namesKey(index.state, index.queue, conditions)] = '0' end
  for _, worker in ipairs(index.workers) do sets[key('heldBy', worker)] = '0' end
  if index.isCancelling then sets[key('cancelling')] = '0' end
  if index.staleAt then sets[key('stale')] = index.staleAt end
  if index.queuedAt then sets[key('waiting', index.limitKey, index.queue, index.tenant or '')] = index.queuedAt end
  return sets
end

-- Most jobs of a batch have the same index, so each text is read once.
local indexes = {}
local function indexFrom(text)
  if not text then return nil end
  if not indexes[text] then
    local index = cjson.decode(text)
    index.workers = index.workers or {}
    index.sets = setsOf(index)
    index.due = key('due', index.queue)
    indexes[text] = index
  end
  return indexes[text]
end

local function countJob(index, sign)
  addCount(QUEUES, index.queue, sign)
  for _, worker in ipairs(index.workers) do addCount(HOLDERS, worker, sign) end
  if index.places then addCount(key('running', index.limitKey), index.tenant or '', sign * index.places) end
end

local function reindex(name, old, new, wakeAt)
  if old and not (wakeAt and old.due == new.due) then gather('ZREM', old.due, name) end
  if wakeAt then gather('ZADD', new.due, wakeAt, name) end
  if old == new then return end
  if old then
    for set in pairs(old.sets) do gather('ZREM', set, name) end
    countJob(old, -1)
  end
  if new then
    for set, score in pairs(new.sets) do gather('ZADD', set, score, name) end
    countJob(new, 1)
  end
end

-- A line lists each tenant that has a job in it.
local function listTenants()
  for _, index in pairs(indexes) do
    if index.queuedAt then
      local tenant = index.tenant or ''
      local tenants = key('tenants', index.limitKey, index.queue)
      if call('EXISTS', key('waiting', index.limitKey, index.queue, tenant)) == 1 then
        call('ZADD', tenants, 0, tenant)
      else
        call('ZREM', tenants, tenant)
      end
    end
  end
end`;

const HISTORY = `
local ENTRIES, ENTRY_QUEUES = key('entries'), key('entryQueues')

local function dropEntries(series, lastOrdinal)
  while true do
    local oldest = call('LINDEX', series, '0')
    local row = oldest and cjson.decode(oldest)
    if not row or row.ordinal > lastOrdinal then return end
    call('LPOP', series)
    gather('HDEL', ENTRIES, row.id)
    gather('ZREM', key('entryIds', row.outcome, row.queue), row.id)
    addCount(ENTRY_QUEUES, row.queue, -1)
  end
end

local function writeHistory(job)
  if job.clearsHistory then
    dropEntries(key('successes', job.name), math.huge)
    dropEntries(key('others', job.name), math.huge)
  end
  for _, added in ipairs(job.history or {}) do
    local row = added.row
    local series = key(added.series, job.name)
    if added.dropsUpTo then dropEntries(series, added.dropsUpTo) end
    call('RPUSH', series, cjson.encode(row))
    gather('HSET', ENTRIES, row.id, added.entry)
    gather('ZADD', key('entryIds', row.outcome, row.queue), '0', row.id)
    addCount(ENTRY_QUEUES, row.queue, 1)
  end
end`;

const JOBS = `
local VERSIONS, INDEXES, SPECS, PROGRESS = key('versions'), key('indexes'), key('specs'), key('progress')

-- Notes on each job the version and the index that it has in the store.
local function lookUp(jobs)
  if #jobs == 0 then return end
  local names = {}
  for i, job in ipairs(jobs) do names[i] = job.name end
  local versions = call('HMGET', VERSIONS, unpack(names))
  local texts = call('HMGET', INDEXES, unpack(names))
  for i, job in ipairs(jobs) do
    job.storedVersion = versions[i] or '0'
    job.storedIndex = indexFrom(texts[i])
  end
end

local function writeJob(job)
  if job.isDeletion then
    for _, hash in ipairs({VERSIONS, INDEXES, SPECS, PROGRESS}) do gather('HDEL', hash, job.name) end
  else
    gather('HSET', VERSIONS, job.name, job.version)
    gather('HSET', INDEXES, job.name, job.index)
    gather('HSET', PROGRESS, job.name, job.progress)
    if job.spec then gather('HSET', SPECS, job.name, job.spec) end
  end
  reindex(job.name, job.storedIndex, indexFrom(job.index), job.wakeAt)
  writeHistory(job)
end

local function writeJobs(refusedLimits)
  local held = heldJobs(args.hold)
  local accepted, conflicts, locked = {}, {}, {}
  lookUp(args.jobs)
  for _, job in ipairs(args.jobs) do
    if job.storedVersion ~= job.oldVersion or refusedLimits[job.needsLimit] then
      table.insert(conflicts, job.name)
    elseif held[job.name] then
      table.insert(locked, job.name)
    else
      table.insert(accepted, job)
    end
  end
  if #accepted == #args.jobs or not args.isAllOrNone then
    for _, job in ipairs(accepted) do writeJob(job) end
  end
  return conflicts, locked
end

local function endReservations()
  lookUp(args.unreserved)
  for _, job in ipairs(args.unreserved) do
    if job.storedVersion == job.version then gather('ZADD', job.storedIndex.due, job.wakeAt, job.name) end
  end
end`;

const LIMITS = `
local function writeLimit(limit)
  local record = key('limit', limit.key)
  if (call('HGET', record, 'version') or '0') ~= limit.oldVersion then return false end
  if limit.state then
    call('HSET', record, 'version', limit.version, 'state', limit.state)
  else
    call('DEL', record)
  end
  return true
end

local function pauseLimit(pause)
  local record = key('limit', pause.key)
  local pausedUntil = tonumber(call('HGET', record, 'pausedUntil')) or 0
  call('HSET', record, 'version', args.newVersion, 'pausedUntil', math.max(pausedUntil, pause.pausedUntil))
end

local function writeLine(line)
  if call('HGET', key('lines', line.key), line.queue) ~= line.version then return end
  if line.wakeAt then
    call('ZADD', key('dueLines', line.queue), line.wakeAt, line.key)
  else
    call('ZREM', key('dueLines', line.queue), line.key)
    call('HDEL', key('lines', line.key), line.queue)
  end
end

local function wakeLines(wake)
  local limits = wake.key and {wake.key} or call('ZRANGE', key('dueLines', wake.queue), 0, -1)
  local queues = wake.queue and {wake.queue} or call('HKEYS', key('lines', wake.key))
  for _, limit in ipairs(limits) do
    for _, queue in ipairs(queues) do
      local wakeAt = tonumber(call('ZSCORE', key('dueLines', queue), limit)) or now
      call('ZADD', key('dueLines', queue), math.min(wakeAt, now), limit)
      call('HSET', key('lines', limit), queue, args.newVersion)
    end
  end
end`;

export const COMMIT = script(
  'commit',
  `${[HELD_JOBS, NAMES_KEY, ANNOUNCE, SET_ALARM, GATHER, INDEXES, HISTORY, JOBS, LIMITS].join('\n')}

local refusedLimits = {}
for _, limit in ipairs(args.limits) do refusedLimits[limit.key] = not writeLimit(limit) end
local conflicts, locked = writeJobs(refusedLimits)
endReservations()
flush()
listTenants()
for _, pause in ipairs(args.pauses) do pauseLimit(pause) end
for _, line in ipairs(args.lines) do writeLine(line) end
for _, wake in ipairs(args.wakes) do wakeLines(wake) end
if args.hold then call('HDEL', key('holds'), args.hold) end

local isSoon = args.wakeAt and alarmTimeFor(args.wakeAt) <= now
if isSoon then announce({from = args.from, wakeAt = args.wakeAt}) end
if args.isCancelling then announce({from = args.from, isCancelling = true}) end
local alarmAt = args.wakeAt and not isSoon and setAlarm(alarmTimeFor(args.wakeAt))
return {conflicts, locked, alarmAt or 0}`,
);
