// What `health()` asks, and what workers tell it.
import { LOOK_AT_MOST } from '../../scheduler/store/store.js';
import { GOING_STALE } from '../head.js';
import { script } from './prelude.js';

export const SURVEY_SCRIPTS = {
  // Arguments: the worker, its code, then any workers that have died.
  advertise: script(`
if #ARGV > 3 then call('HDEL', prefix .. 'code', unpack(ARGV, 4)) end
call('HSET', prefix .. 'code', ARGV[2], ARGV[3])`),
  // With no arguments it gives the workers that have advertised, and otherwise the code of those named.
  code: script(`
if #ARGV == 1 then return call('HKEYS', prefix .. 'code') end
return call('HMGET', prefix .. 'code', unpack(ARGV, 2))`),
  // Arguments: the latest wake time, and the limit for each queue.
  earliest: script(`
local found = {}
for _, queue in ipairs(call('SMEMBERS', prefix .. 'queues')) do
  local key, left, offset = prefix .. 'due:' .. queue, tonumber(ARGV[3]), 0
  if call('EXISTS', key) == 0 then call('SREM', prefix .. 'queues', queue) end
  repeat
    local wanted = left
    local page = call('ZRANGEBYSCORE', key, '-inf', ARGV[2], 'WITHSCORES', 'LIMIT', offset, wanted)
    local names = {}
    for i = 1, #page / 2 do names[i] = page[2 * i - 1] end
    for i, head in ipairs(#names > 0 and call('HMGET', prefix .. 'heads', unpack(names)) or {}) do
      local indexes = string.match(head, '[^\\t]*$')
      if string.find(indexes, ' scheduled', 1, true) or string.find(indexes, ' running', 1, true) then
        found[#found + 1], left = {names[i], queue, page[2 * i]}, left - 1
      end
    end
    offset = offset + wanted
  until left == 0 or #page < 2 * wanted or offset >= ${LOOK_AT_MOST}
end
return found`),
  stale: script(`return call('ZRANGEBYSCORE', prefix .. 'index:${GOING_STALE}', '-inf', now, 'LIMIT', 0, ARGV[2])`),
};
