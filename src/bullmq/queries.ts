import type { StoredEntry } from '../scheduler/model/history.js';
import { decodeEntry } from '../scheduler/store/codec.js';
import {
  ACTIVE_STATES,
  EXISTING_STATES,
  type FoundEntry,
  type HistoryFilter,
  type IndexFilter,
  LOOK_AT_MOST,
  type QueryStore,
  type Tally,
  type WakingJob,
  type Watchlist,
} from '../scheduler/store/store.js';
import { entryIdOf, FRONT_OF, keyOfEntryId, NAMES_KEY } from './records.js';
import { finite, script, type Scripts } from './scripts.js';

/** The sets that hold a filter's jobs between them, and the range of its prefix. No text has the byte 255. */
const FILTER = `${NAMES_KEY}
local conditions = conditionsOf(args)
local sets = {}
for _, queue in ipairs(args.queues or call('HKEYS', key('queues'))) do
  for _, state in ipairs(args.states) do table.insert(sets, namesKey(state, queue, conditions)) end
end
local least = '[' .. args.prefix
local greatest = '(' .. args.prefix .. '\\255'`;

// Lua compares texts by the server's locale, so what is found in several sets is put in order by the caller.
const NAMES = script(
  'names',
  `${FILTER}
if args.after then least = '(' .. args.after end
local names = {}
for _, set in ipairs(sets) do
  local page = call('ZRANGEBYLEX', set, least, greatest, 'LIMIT', 0, args.limit)
  for _, name in ipairs(page) do table.insert(names, name) end
  -- Nothing after a full page can be wanted.
  if page[args.limit] then greatest = '(' .. page[args.limit] end
end
return names`,
);

const COUNT = script(
  'count',
  `${FILTER}
local count = 0
for _, set in ipairs(sets) do count = count + call('ZLEXCOUNT', set, least, greatest) end
return count`,
);

const QUEUES = script('queues', `return call('HKEYS', key('queues'))`);

const WATCHED = script(
  'watched',
  `return call('ZRANGEBYSCORE', key(args.kind, args.worker), '-inf', now, 'LIMIT', 0, args.limit)`,
);

const EARLIEST = script(
  'earliest',
  `${FRONT_OF}
local found = {}
for _, queue in ipairs(call('HKEYS', key('queues'))) do
  local names, times = frontOf(key('due', queue), args.latest, ${LOOK_AT_MOST}, {})
  local indexes = #names > 0 and call('HMGET', key('indexes'), unpack(names))
  local most = #found + args.limit
  for i, name in ipairs(names) do
    if #found == most then break end
    local state = cjson.decode(indexes[i]).state
    if ${ACTIVE_STATES.map((state) => `state == '${state}'`).join(' or ')} then table.insert(found, {name, queue, times[i]}) end
  end
end
return found`,
);

const HISTORY = script(
  'history',
  `local found = {}
for _, series in ipairs({'successes', 'others'}) do
  for _, row in ipairs(call('LRANGE', key(series, args.name), -args.limit, -1)) do
    local id = cjson.decode(row).id
    table.insert(found, {id, call('HGET', key('entries'), id)})
  end
end
return found`,
);

const FIND_ENTRIES = script(
  'findEntries',
  `local least = '[' .. args.first
local found = {}
for _, queue in ipairs(args.queue and {args.queue} or call('HKEYS', key('entryQueues'))) do
  for _, outcome in ipairs(args.outcomes) do
    local ids = call('ZREVRANGEBYLEX', key('entryIds', outcome, queue), '(' .. args.before, least, 'LIMIT', 0, args.limit)
    for _, id in ipairs(ids) do table.insert(found, {id, queue, call('HGET', key('entries'), id)}) end
    -- Nothing older than a full page can be wanted.
    if ids[args.limit] then least = '(' .. ids[args.limit] end
  end
end
return found`,
);

const ADD_TALLIES = script(
  'addTallies',
  `for _, tally in ipairs(args.tallies) do
  local field = tally.outcome .. ' ' .. tally.queue
  local text = call('HGET', key('tallies', tally.step), field)
  if text then
    local stored = cjson.decode(text)
    tally.count = tally.count + stored.count
    tally.duration = tally.duration + stored.duration
  end
  call('HSET', key('tallies', tally.step), field, cjson.encode(tally))
  call('ZADD', key('steps'), tally.step, tally.step)
end
for _, step in ipairs(call('ZRANGEBYSCORE', key('steps'), '-inf', '(' .. args.dropBefore)) do
  call('DEL', key('tallies', step))
  call('ZREM', key('steps'), step)
end`,
);

const TALLIES = script(
  'tallies',
  `local tallies = {}
for _, step in ipairs(call('ZRANGEBYSCORE', key('steps'), args.from, '(' .. args.before)) do
  for _, tally in ipairs(call('HVALS', key('tallies', step))) do table.insert(tallies, tally) end
end
return tallies`,
);

/** Sorts as Redis does. */
function inByteOrder<Item>(items: readonly Item[], textOf: (item: Item) => string): Item[] {
  return items
    .map((item) => ({ item, bytes: Buffer.from(textOf(item)) }))
    .sort((a, b) => a.bytes.compare(b.bytes))
    .map(({ item }) => item);
}

function encodeFilter(filter: IndexFilter): object {
  return { ...filter, prefix: filter.prefix ?? '', states: filter.states ?? EXISTING_STATES };
}

export class Queries implements QueryStore {
  constructor(private readonly scripts: Scripts) {}

  async names(filter: IndexFilter, after: string, limit: number): Promise<string[]> {
    const isPastPrefix = Buffer.from(after).compare(Buffer.from(filter.prefix ?? '')) >= 0;
    const args = { ...encodeFilter(filter), after: isPastPrefix ? after : undefined, limit: finite(limit) };
    const names = await this.scripts.run<string[]>(NAMES, args);
    return inByteOrder(names, (name) => name).slice(0, limit);
  }

  count(filter: IndexFilter): Promise<number> {
    return this.scripts.run(COUNT, encodeFilter(filter));
  }

  queues(): Promise<string[]> {
    return this.scripts.run(QUEUES);
  }

  watched(list: Watchlist, limit: number): Promise<string[]> {
    return this.scripts.run(WATCHED, { ...list, limit: finite(limit) });
  }

  async earliest(until: number, limit: number): Promise<WakingJob[]> {
    const args = { latest: String(until), limit: finite(limit) };
    const rows = await this.scripts.run<[string, string, string][]>(EARLIEST, args);
    return rows.map(([name, queue, wakeAt]) => ({ name, queue, wakeAt: Number(wakeAt) }));
  }

  async history(name: string, limit: number): Promise<StoredEntry[]> {
    const rows = await this.scripts.run<[string, string][]>(HISTORY, { name, limit: finite(limit) });
    return rows
      .map(([id, text]) => ({ number: keyOfEntryId(id).number, text }))
      .sort((a, b) => b.number - a.number)
      .slice(0, limit)
      .map(({ text }) => decodeEntry(text));
  }

  async findEntries({ queue, outcomes, from, before }: HistoryFilter, limit: number): Promise<FoundEntry[]> {
    const rows = await this.scripts.run<[string, string, string][]>(FIND_ENTRIES, {
      queue,
      outcomes,
      first: entryIdOf({ time: from, name: '', number: 0 }),
      before: entryIdOf(before),
      limit: finite(limit),
    });
    return inByteOrder(rows, ([id]) => id)
      .reverse()
      .slice(0, limit)
      .map(([id, queue, text]) => ({ ...keyOfEntryId(id), queue, entry: decodeEntry(text) }));
  }

  addTallies(tallies: readonly Tally[], dropBefore: number): Promise<void> {
    return this.scripts.run(ADD_TALLIES, { tallies, dropBefore: String(dropBefore) });
  }

  async tallies(from: number, until: number): Promise<Tally[]> {
    const texts = await this.scripts.run<string[]>(TALLIES, { from: String(from), before: String(until) });
    return texts.map((text) => JSON.parse(text) as Tally);
  }
}
