// The keys of a store. Changing them, or what they hold, changes the format. `tickwright:NAME:meta` is a hash of format,
// id, clockMark, alarmAt and departures. The rest follow `tickwright:NAME:3:`, with tabs between the parts in capitals.
//
//   versions, indexes, specs, progress  hash    each has one text for each job
//   queues                              hash    how many jobs each queue has
//   due:QUEUE                           zset    jobs by wake time
//   names:STATE QUEUE [CONDITION...]    zset    jobs by name
//   cancelling, stale, heldBy:WORKER    zset    the watchlists
//   holders                             hash    how many jobs each worker holds
//   holds                               hash    briefly, for each edit, the jobs that it has read
//   successes:JOB, others:JOB           list    where the entries of each series are, oldest first
//   entries                             hash    every history entry, by id
//   entryIds:OUTCOME QUEUE              zset    those ids, in order
//   entryQueues                         hash    how many entries each queue has
//   tallies:STEP                        hash    the tallies of one step
//   steps                               zset    those steps
//   limit:LIMIT                         hash    version, state and pausedUntil
//   running:LIMIT                       hash    how many places each tenant holds
//   lines:LIMIT                         hash    the version of each queue's line
//   dueLines:QUEUE                      zset    limits by the wake time of their line
//   tenants:LIMIT QUEUE                 zset    the tenants that have a job in a line
//   waiting:LIMIT QUEUE TENANT          zset    those jobs, by `queuedAt`
//   workers                             hash    what code each listed worker has
//   notices                             stream  what other processes should look at
import type { Redis } from 'ioredis';
import { messageOf } from '../errors/show.js';
import { monotonic, type ServerClock } from '../time/server-clock.js';
import type { Link } from './link.js';

export const FORMAT = 3;
/** The error of a script that finds the store to be another, or in another format, than its caller opened. */
const STORE_CHANGED = 'STORECHANGED';

export interface Script {
  readonly name: string;
  readonly lua: string;
}

type ScriptCommand = (meta: string, id: string, args: string) => Promise<[microseconds: number, result: unknown]>;

/**
 * The body finds its arguments in `args`, and the server's time in `now`. Lua writes a number with only 14 digits, so
 * versions, and times that may be far off, are passed as text. A null is true in Lua, so it is left out.
 */
export function script(name: string, body: string): Script {
  const lua = `
local call = redis.call
local meta = KEYS[1]
local id, format = unpack(call('HMGET', meta, 'id', 'format'))
if (id or '') ~= ARGV[1] or (format or '${FORMAT}') ~= '${FORMAT}' then
  return redis.error_reply('${STORE_CHANGED} the store has changed')
end
local args = cjson.decode(ARGV[2])
local seconds, microseconds = unpack(call('TIME'))
local now = seconds * 1000 + math.floor(microseconds / 1000)
local prefix = string.gsub(meta, 'meta$', '${FORMAT}:')

local function key(kind, ...)
  if not ... then return prefix .. kind end
  return prefix .. kind .. ':' .. table.concat({...}, '\\t')
end

local function setOf(list)
  local set = {}
  for _, value in ipairs(list) do set[value] = true end
  return set
end

local function main()
${body}
end
return {seconds * 1000000 + microseconds, main()}`;
  return { name: `tickwright:${name}`, lua };
}

/** JSON has no infinity, so a count that has no bound is passed as one that is never reached. */
export function finite(count: number): number {
  return Math.min(count, 2 ** 30);
}

/** Every read and write of the store is a script, which first checks whose store it is, and tells the server's time. */
export class Scripts {
  /** The store's id. It is empty until the store is ready for use. */
  id = '';
  readonly prefix: string;

  /** @param storeChanged - The store is not the one that has `id`. The script is tried again when this resolves. */
  constructor(
    private readonly link: Link,
    private readonly clock: ServerClock,
    private readonly storeChanged: () => Promise<void>,
  ) {
    this.prefix = `tickwright:${link.settings.name}:`;
  }

  get metaKey(): string {
    return `${this.prefix}meta`;
  }

  key(kind: string): string {
    return `${this.prefix}${FORMAT}:${kind}`;
  }

  /** The request is written to the socket before this returns. */
  run<Result = undefined>(script: Script, args: object = {}, client = this.link.redis): Promise<Result> {
    const send = (): Promise<Result> => this.send(script, JSON.stringify(args), client) as Promise<Result>;
    return this.link.call(async () => {
      try {
        return await this.link.onPrimary(send);
      } catch (error) {
        if (!messageOf(error).startsWith(STORE_CHANGED)) throw error;
        await this.storeChanged();
        return send();
      }
    }, client);
  }

  private async send({ name, lua }: Script, args: string, client: Redis): Promise<unknown> {
    if (!(name in client)) client.defineCommand(name, { lua, numberOfKeys: 1 });
    const command = Reflect.get(client, name) as ScriptCommand;
    const askedAt = monotonic();
    const [microseconds, result] = await command.call(client, this.metaKey, this.id, args);
    this.clock.sample(microseconds / 1000, askedAt);
    return result;
  }
}
