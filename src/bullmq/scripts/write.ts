import { MINUTE, SECOND } from '../../time/units.js';
import { GOING_STALE, HELD_BY } from '../head.js';
import { script } from './prelude.js';

// A wake-up is delivered this long before its job is due. The last stretch is left to each worker's own timer, which is
// exact and follows the server's clock, and BullMQ's delivery is neither.
const WAKE_UP_LEAD = 3 * SECOND;
// With whole seconds, this bounds how many wake-ups can be waiting.
const LONGEST_WAKE_UP_DELAY = MINUTE;
const SKIPS_KEPT_FOR = 2 * MINUTE;

/** The first argument of the script, as JSON. */
export interface WriteHeader {
  /** The process, which need not hear of its own writes. */
  readonly from: string;
  readonly historyLimit: number;
  readonly limitKeys: readonly string[];
  /** Jobs that are granted a permit take their versions from this one on. */
  readonly version: string;
  readonly isCancelling: boolean;
  readonly staleTimes: readonly (readonly [name: string, staleAt: string])[];
  /** For an update: after a conflict it has the job to itself for this long, so that a nearer writer cannot starve it. */
  readonly priority?: { readonly writer: string; readonly duration: number } | undefined;
  /** Jobs that were reserved or given priority, and are not written after all. */
  readonly released?: readonly (readonly [name: string, version: string, wakeAt?: string])[];
  readonly skip?: { readonly key: string; readonly names: readonly string[] };
}

/**
 * Writes each job whose version is still the one that was read, and then grants permits and tells other processes.
 *
 * Arguments: the header, then for each job its name, old version, head ('' deletes it), wake time, spec ('' keeps it),
 * progress, and history entries, one to a line (a first line of '-' clears the history).
 * Result: the jobs that were not written, how many of those only had to give way, the time of a wake-up that the caller
 * is to add (or 0), and how many permits were granted.
 */
export const WRITE = script(`
local header, FIRST, WIDTH = cjson.decode(ARGV[2]), 3, 7
local heads, priorityKey = prefix .. 'heads', prefix .. 'priority'

-- All of a head but its version. Most jobs of a batch have the same, so each is parsed once.
local shapes = {}
local NONE = {indexes = {}, has = {}, limit = ''}
local function parse(head)
  if not head or head == '' then return '0', NONE end
  local tab = string.find(head, '\\t', 1, true)
  local text = string.sub(head, tab)
  local shape = shapes[text]
  if not shape then
    local permits, queuedAt, concurrency, limit, queue, indexes =
      string.match(text, '^\\t(.-)\\t(.-)\\t(.-)\\t(.-)\\t(.-)\\t(.*)$')
    shape = {permits = tonumber(permits), queuedAt = queuedAt, concurrency = tonumber(concurrency), limit = limit,
      queue = queue, due = prefix .. 'due:' .. queue, indexes = {}, has = {}}
    for index in string.gmatch(indexes, '%S+') do
      local key = prefix .. 'index:' .. index
      shape.indexes[#shape.indexes + 1], shape.has[key] = key, true
    end
    -- An iterator is used up by the first job of this shape, and once is enough.
    shape.holders = string.gmatch(indexes, '${HELD_BY}(%S+)')
    shapes[text] = shape
  end
  return string.sub(head, 1, tab - 1), shape
end

-- Commands are gathered by key, so that a batch makes few of them.
local hset, hdel, zadd, zrem = {}, {}, {}, {}
local function gather(commands, key, first, second)
  local list = commands[key]
  if not list then list = {n = 0}; commands[key] = list end
  local n = list.n
  list[n + 1], list[n + 2], list.n = first, second, n + (second and 2 or 1)
end
local function flush(command, commands)
  for key, list in pairs(commands) do call(command, key, unpack(list, 1, list.n)) end
end

local earliest = {}
local function noteWake(queue, time)
  if time < (earliest[queue] or math.huge) then earliest[queue] = time end
end

local function addPermits(limit, count)
  if count ~= 0 and call('HINCRBY', prefix .. 'permits', limit, count) <= 0 then call('HDEL', prefix .. 'permits', limit) end
end

local function record(name, entries)
  local key, length = prefix .. 'history:' .. name, 0
  for entry in string.gmatch(entries, '[^\\n]+') do
    if entry == '-' then call('DEL', key) else length = call('RPUSH', key, entry) end
  end
  if length > header.historyLimit then call('LTRIM', key, length - header.historyLimit, -1) end
end

local staleTimes = {}
for _, job in ipairs(header.staleTimes) do staleTimes[job[1]] = job[2] end

local specs, progress = prefix .. 'specs', prefix .. 'progress'
local function write(at, old)
  local name, head, wakeAt, spec, entries = ARGV[at], ARGV[at + 2], ARGV[at + 3], ARGV[at + 4], ARGV[at + 6]
  local _, new = parse(head)
  if new == NONE then
    gather(hdel, heads, name); gather(hdel, specs, name); gather(hdel, progress, name)
  else
    gather(hset, heads, name, head); gather(hset, progress, name, ARGV[at + 5])
    if spec ~= '' then gather(hset, specs, name, spec) end
    for worker in new.holders do call('SADD', prefix .. 'holders', worker) end
  end
  if entries ~= '' then record(name, entries) end

  if old.due and (wakeAt == '' or old.due ~= new.due) then gather(zrem, old.due, name) end
  if wakeAt ~= '' then
    gather(zadd, new.due, wakeAt, name)
    noteWake(new.queue, tonumber(wakeAt))
  end
  if old == new then return end
  for _, key in ipairs(old.indexes) do if not new.has[key] then gather(zrem, key, name) end end
  for _, key in ipairs(new.indexes) do if not old.has[key] then gather(zadd, key, '0', name) end end
  if old.limit ~= '' then
    addPermits(old.limit, -old.permits)
    if old.queuedAt ~= '' then gather(zrem, prefix .. 'line:' .. old.limit, name) end
  end
  if new.limit ~= '' then
    addPermits(new.limit, new.permits)
    if new.queuedAt ~= '' then gather(zadd, prefix .. 'line:' .. new.limit, new.queuedAt, name) end
  end
end

local writer, hasPriorities = header.priority and header.priority.writer, call('EXISTS', priorityKey) == 1
-- Whether it is another writer's turn. If not, any turn is over.
local function mustGiveWay(name)
  local turn = hasPriorities and call('HGET', priorityKey, name)
  if not turn then return false end
  local owner, ending = string.match(turn, '(%S+) (%S+)')
  if owner ~= writer and tonumber(ending) > now then return true end
  call('HDEL', priorityKey, name)
  return false
end
local function takePriority(name)
  local duration = header.priority.duration
  call('HSET', priorityKey, name, string.format('%s %.0f', writer, now + duration))
  if call('PTTL', priorityKey) < duration then call('PEXPIRE', priorityKey, duration) end
end

local names, refused, gaveWay = {}, {}, 0
for at = FIRST, #ARGV, WIDTH do names[#names + 1] = ARGV[at] end
for i, head in ipairs(#names > 0 and call('HMGET', heads, unpack(names)) or {}) do
  local at, name = FIRST + (i - 1) * WIDTH, names[i]
  local version, old = parse(head)
  if mustGiveWay(name) then
    refused[#refused + 1], gaveWay = name, gaveWay + 1
  elseif version ~= ARGV[at + 1] then
    refused[#refused + 1] = name
    if writer then takePriority(name) end
  else
    write(at, old)
    if staleTimes[name] then gather(zadd, prefix .. 'index:${GOING_STALE}', staleTimes[name], name) end
  end
end

names = {}
for i, job in ipairs(header.released or {}) do names[i] = job[1] end
for i, head in ipairs(#names > 0 and call('HMGET', heads, unpack(names)) or {}) do
  local job, version, shape = header.released[i], parse(head)
  if writer then mustGiveWay(job[1]) end
  if job[3] and version == job[2] then
    gather(zadd, shape.due, job[3], job[1])
    noteWake(shape.queue, tonumber(job[3]))
  end
end
if header.skip then for _, name in ipairs(header.skip.names) do gather(hset, prefix .. header.skip.key, name, '') end end
flush('HDEL', hdel); flush('HSET', hset); flush('ZREM', zrem); flush('ZADD', zadd)
if header.skip then call('PEXPIRE', prefix .. header.skip.key, ${SKIPS_KEPT_FOR}) end

local version, granted = tonumber(header.version), 0
for _, limit in ipairs(header.limitKeys) do
  local line, held = prefix .. 'line:' .. limit, tonumber(call('HGET', prefix .. 'permits', limit)) or 0
  while true do
    local name = call('ZRANGE', line, 0, 0)[1]
    local head = name and call('HGET', heads, name)
    local _, job = parse(head)
    if not head or held >= job.concurrency then break end
    held, version, granted = held + 1, version + 1, granted + 1
    local rest = string.match(head, '^.-\\t.-\\t.-(\\t.*)$')
    call('HSET', heads, name, string.format('%.0f\\t%d\\t', version, job.permits + 1) .. rest)
    addPermits(limit, 1)
    call('ZREM', line, name)
    call('ZADD', job.due, now, name)
    noteWake(job.queue, now)
  end
end

-- Every wake time that has not been announced is later than wakeUpAt, when all workers are told to look again.
local soon, wakeUpAt = {}, math.huge
for queue, time in pairs(earliest) do
  call('SADD', prefix .. 'queues', queue)
  local at = math.floor(math.min(time - ${WAKE_UP_LEAD}, now + ${LONGEST_WAKE_UP_DELAY}) / 1000) * 1000
  if at <= now then soon[#soon + 1] = {queue, time} else wakeUpAt = math.min(wakeUpAt, at) end
end
if #soon > 0 or header.isCancelling then
  announce({from = header.from, due = #soon > 0 and soon or nil, isCancelling = header.isCancelling})
end
if wakeUpAt < math.huge and wakeUpAt < (tonumber(call('HGET', meta, 'wakeUpAt')) or math.huge) then
  call('HSET', meta, 'wakeUpAt', wakeUpAt)
else
  wakeUpAt = 0
end
return {readJobs(refused), gaveWay, wakeUpAt, granted}`);
