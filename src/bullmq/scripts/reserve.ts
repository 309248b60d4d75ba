import { SECOND } from '../../time/units.js';
import { script } from './prelude.js';

/** How long a job that has been read for a claim is kept from other claims. The claim's write ends that. */
export const RESERVED_FOR = SECOND;
// Jobs that have waited for longer than this are a backlog, of which each worker takes all that it can.
const SHARED_WITHIN = 250;

/**
 * Reads the earliest due jobs, and moves their wake times a little later, so that workers do not all read the same ones.
 *
 * Arguments: limit, number of workers, the key of the jobs to skip or '', then each queue and the time to look from.
 * Result: the jobs, their wake times, the next wake time or '', and for each queue the time to look from next.
 */
export const RESERVE = script(`
local limit, workers, skip = tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4]
local due, floors, dueCount, nextWake = {}, {}, 0, nil

local function consider(time)
  if not nextWake or tonumber(time) < tonumber(nextWake) then nextWake = time end
end

-- Collects up to one more than the limit, since that one gives the next wake time.
local function scan(key, from)
  local rank = from == '-inf' and 0 or call('ZCOUNT', key, '-inf', '(' .. from)
  local ending, taken, floor = call('ZCOUNT', key, '-inf', now), 0, now
  while rank < ending and taken <= limit do
    local size = math.min(ending - rank, skip == '' and limit + 1 or 1000)
    local page, names = call('ZRANGE', key, rank, rank + size - 1, 'WITHSCORES'), {}
    for i = 1, size do names[i] = page[2 * i - 1] end
    local skipped = skip == '' and {} or call('HMGET', prefix .. skip, unpack(names))
    for i = 1, size do
      if not skipped[i] and taken <= limit then
        local time = tonumber(page[2 * i])
        if taken == 0 then floor, dueCount = time, dueCount + ending - (rank + i - 1) end
        taken = taken + 1
        due[#due + 1] = {time, #due, key, names[i], page[2 * i]}
      end
    end
    rank = rank + size
  end
  local later = call('ZRANGE', key, ending, ending, 'WITHSCORES')[2]
  if later then consider(later) end
  return floor, taken
end

local busyQueues = 0
for i = 5, #ARGV, 2 do
  local floor, taken = scan(prefix .. 'due:' .. ARGV[i], ARGV[i + 1])
  floors[#floors + 1] = floor
  if taken > 0 then busyQueues = busyQueues + 1 end
end
if busyQueues > 1 then
  table.sort(due, function(a, b) return a[1] < b[1] or (a[1] == b[1] and a[2] < b[2]) end)
end
if due[1] and now - due[1][1] < ${SHARED_WITHIN} then limit = math.min(limit, math.ceil(dueCount / workers)) end
if due[limit + 1] then consider(due[limit + 1][5]) end

local names, times, moves, later = {}, {}, {}, string.format('%.0f', now + ${RESERVED_FOR})
for i = 1, math.min(limit, #due) do
  local key, name = due[i][3], due[i][4]
  names[i], times[i] = name, due[i][1]
  local move = moves[key] or {}
  moves[key] = move
  move[#move + 1] = later
  move[#move + 1] = name
end
for key, move in pairs(moves) do call('ZADD', key, unpack(move)) end
return {readJobs(names), times, nextWake or '', floors}`);
