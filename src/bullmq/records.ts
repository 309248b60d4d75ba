// What the scripts that read jobs and those that write them must agree on.
import type { Job } from '../scheduler/model/job.js';
import { decodeJob } from '../scheduler/store/codec.js';
import type { HistoryKey } from '../scheduler/store/store.js';

/** A name that is not stored has only itself. */
export type JobRow = [name: string, version?: string, spec?: string, progress?: string];

export function decodeRow([name, version, spec = '', progress = '']: JobRow): Job | null {
  return version === undefined ? null : decodeJob(name, Number(version), spec, progress);
}

/** Gives a row for each name until they have passed `bytes`, and how many bytes are left. */
export const READ_JOBS = `
local function readJobs(names, bytes)
  local rows = {}
  -- A page is small, so that little is read in vain when jobs are large.
  for first = 1, #names, 16 do
    local page = {unpack(names, first, math.min(first + 15, #names))}
    local versions = call('HMGET', key('versions'), unpack(page))
    local specs = call('HMGET', key('specs'), unpack(page))
    local progress = call('HMGET', key('progress'), unpack(page))
    for i, name in ipairs(page) do
      if versions[i] then
        table.insert(rows, {name, versions[i], specs[i], progress[i]})
        bytes = bytes - #specs[i] - #progress[i]
      else
        table.insert(rows, {name})
      end
      if bytes < 0 then return rows, bytes end
    end
  end
  return rows, bytes
end`;

/** Gives the first members of a sorted set whose scores are at most `latest`, and those scores, but none in `except`. */
export const FRONT_OF = `
local function frontOf(set, latest, count, except)
  local members, scores = {}, {}
  local offset, size = 0, count
  while #members < count do
    local page = call('ZRANGEBYSCORE', set, '-inf', latest, 'WITHSCORES', 'LIMIT', offset, size)
    for i = 1, #page, 2 do
      if #members < count and not except[page[i]] then
        table.insert(members, page[i])
        table.insert(scores, page[i + 1])
      end
    end
    if #page < 2 * size then break end
    offset = offset + size
    size = 2 * size
  end
  return members, scores
end`;

/** Gives the set of the jobs that anyone but `owner` is editing, and clears away the holds that have run out. */
export const HELD_JOBS = `
local function heldJobs(owner)
  local held = {}
  for _, text in ipairs(call('HVALS', key('holds'))) do
    local hold = cjson.decode(text)
    if hold.expiresAt <= now then
      call('HDEL', key('holds'), hold.owner)
    elseif hold.owner ~= owner then
      for _, name in ipairs(hold.names) do held[name] = true end
    end
  end
  return held
end`;

/** A job is in one set of names for each combination of the conditions that it meets, so a filter never has to sift. */
export const NAMES_KEY = `
local function conditionsOf(fields)
  local conditions = {}
  if fields.isFailing then table.insert(conditions, 'failing') end
  if fields.runsOnStart then table.insert(conditions, 'runsOnStart') end
  if fields.tenant then table.insert(conditions, 'tenant=' .. fields.tenant) end
  return conditions
end

local function namesKey(state, queue, conditions)
  return key('names', state, queue, unpack(conditions))
end`;

/** Added to a time, so that one before 1970 has no sign. */
const TIME_OFFSET = 10 ** 15;

function sortable(number: number, digits: number): string {
  const inRange = Math.min(Math.max(number, 0), 10 ** digits - 2);
  return String(inRange).padStart(digits, '0');
}

/** Ids sort as their keys do, since a tab comes before anything that a name can hold. */
export function entryIdOf({ time, name, number }: HistoryKey): string {
  return `${sortable(Math.ceil(time) + TIME_OFFSET, 16)}\t${name}\t${sortable(number, 12)}`;
}

export function keyOfEntryId(id: string): HistoryKey {
  const [time, name = '', number] = id.split('\t');
  return { time: Number(time) - TIME_OFFSET, name, number: Number(number) };
}
