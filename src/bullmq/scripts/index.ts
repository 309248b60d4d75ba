import { HELD_BY } from '../head.js';
import { script } from './prelude.js';
import { RESERVE } from './reserve.js';
import { SURVEY_SCRIPTS } from './survey.js';
import { WRITE } from './write.js';

// BullMQ's delivery can be as late as this, by the server's `hz`, without anything being wrong.
const WAKE_UP_OVERDUE_AFTER = 500;

const DELIVER_WAKE_UP = `
local function deliverWakeUp(time)
  if (tonumber(call('HGET', meta, 'wakeUpAt')) or math.huge) > time then return end
  call('HDEL', meta, 'wakeUpAt')
  announce({isWakeUp = true})
end`;

/** Stored jobs, in columns. A name that is not stored has nulls. */
export type Rows = [names: string[], heads: (string | null)[], specs: (string | null)[], progress: (string | null)[]];

export interface ScriptResults {
  reserve: [jobs: Rows, wakeTimes: number[], nextWake: string, floors: number[]];
  write: [refused: Rows, gaveWay: number, wakeUpAt: number, granted: number];
  read: Rows;
  range: string[][];
  history: string[];
  getMeta: string | null;
  setMeta: number;
  wakeUp: undefined;
  heartbeat: undefined;
  holders: string[];
  advertise: undefined;
  code: (string | null)[];
  earliest: [name: string, queue: string, wakeAt: string][];
  stale: string[];
}

export const SCRIPTS: Record<keyof ScriptResults, string> = {
  reserve: RESERVE,
  write: WRITE,
  ...SURVEY_SCRIPTS,
  read: script(`return readJobs({unpack(ARGV, 2)})`),
  // Arguments: the least and greatest name, the limit, then the indexes.
  range: script(`
local pages = {}
for i = 5, #ARGV do
  pages[i - 4] = call('ZRANGEBYLEX', prefix .. 'index:' .. ARGV[i], ARGV[2], ARGV[3], 'LIMIT', 0, ARGV[4])
end
return pages`),
  history: script(`return call('LRANGE', prefix .. 'history:' .. ARGV[2], '-' .. ARGV[3], -1)`),
  getMeta: script(`return call('HGET', meta, ARGV[2])`),
  setMeta: script(`return call('HSET', meta, unpack(ARGV, 2))`),
  wakeUp: script(`${DELIVER_WAKE_UP}
deliverWakeUp(tonumber(ARGV[2]))`),
  // It also stands in for a wake-up that has not come: its writer died before adding it, or workers' clocks are behind.
  heartbeat: script(`${DELIVER_WAKE_UP}
call('HSET', meta, 'aliveUntil', now + ARGV[2])
deliverWakeUp(now - ${WAKE_UP_OVERDUE_AFTER})`),
  holders: script(`
local holders = {}
for _, worker in ipairs(call('SMEMBERS', prefix .. 'holders')) do
  if call('EXISTS', prefix .. 'index:${HELD_BY}' .. worker) == 1 then holders[#holders + 1] = worker
  else call('SREM', prefix .. 'holders', worker) end
end
return holders`),
};
