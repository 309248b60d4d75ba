// The keys of a store, each after `tickwright:NAME:`. Changing them, or what they hold, changes the format.
//
//   meta            hash    format, id, clockMark, wakeUpAt, aliveUntil
//   heads           hash    for each job, what the scripts must know of it (see head.ts)
//   specs           hash    for each job, its spec
//   progress        hash    for each job, its progress
//   history:JOB     list    oldest first
//   due:QUEUE       zset    jobs by wake time
//   queues          set     the queues that may have a job in them
//   index:INDEX     zset    jobs by name or, for `stale`, by `staleAt`
//   code            hash    for each worker, what code it has
//   holders         set     the workers whose index of held jobs may have something in it
//   permits         hash    for each limit, how many permits are out
//   line:LIMIT      zset    jobs that wait for a permit, by `queuedAt`
//   notices         stream  what other processes should look at
//   priority        hash    briefly, for a job, the writer whose turn it is
//   skip:SELECTOR   hash    briefly, the jobs that a worker cannot run

export const FORMAT = 2;
export const NOTICES_KEPT = 200;
/** The error of a script that finds the store to be another, or in another format, than its caller opened. */
export const STORE_CHANGED = 'STORECHANGED';

/** Makes a script of a body. Its key is `meta`, and its first argument the store's id. It gives [time in µs, result]. */
export const script = (body: string): string => `
local call, meta = redis.call, KEYS[1]
local prefix = string.sub(meta, 1, -5)
local found = call('HMGET', meta, 'id', 'format')
if (found[1] or '') ~= ARGV[1] or (found[2] or '${FORMAT}') ~= '${FORMAT}' then
  return redis.error_reply('${STORE_CHANGED} the store has changed')
end
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function announce(notice)
  call('XADD', prefix .. 'notices', 'MAXLEN', '~', ${NOTICES_KEPT}, '*', 'notice', cjson.encode(notice))
end

local function readJobs(names)
  if #names == 0 then return {names, {}, {}, {}} end
  local function column(key) return call('HMGET', prefix .. key, unpack(names)) end
  return {names, column('heads'), column('specs'), column('progress')}
end

local function main()
${body}
end
return {time[1] * 1000000 + time[2], main()}`;
