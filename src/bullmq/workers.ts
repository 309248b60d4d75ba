// Each worker holds the lock on one BullMQ job, whose id is its name. Its lease holds while that lock does, and it is
// listed until it leaves or BullMQ finds the job stalled. No job is held twice, so a name never comes back to life.
import { randomUUID } from 'node:crypto';
import type { Job, Queue, Worker } from 'bullmq';
import type { Roster } from '../scheduler/store/worker-store.js';
import type { Link } from './link.js';
import { type Script, script, type Scripts } from './scripts.js';

const QUEUE = 'leases';
/** A job has only one holder, so all locks can have the same token. */
const TOKEN = 'lease';

/** `args.bull` is the prefix of the keys of BullMQ's queue. */
const LIST = `
local WORKERS = key('workers')

local function lockOf(worker)
  return args.bull .. worker .. ':lock'
end

local function unlist(worker)
  if call('HDEL', WORKERS, worker) == 1 then call('HINCRBY', meta, 'departures', 1) end
end

-- It takes a worker off the list if BullMQ has found it stalled, which BullMQ counts in the field stc.
local function isListed(worker)
  local job = args.bull .. worker
  if call('EXISTS', job) == 0 or call('HEXISTS', job, 'stc') == 1 then unlist(worker) end
  return call('HEXISTS', WORKERS, worker) == 1
end
`;

const JOIN = script('join', `call('HSET', key('workers'), args.worker, '')`);

// BullMQ's own extendLock refuses a lock that has run out, though nobody has yet taken its job.
const RENEW = script(
  'renew',
  `${LIST}
if not isListed(args.worker) then return 0 end
call('SET', lockOf(args.worker), '${TOKEN}', 'PX', args.duration)
call('SREM', args.bull .. 'stalled', args.worker)
return 1`,
);

const LEAVE = script(
  'leave',
  `${LIST}
unlist(args.worker)
call('DEL', lockOf(args.worker))`,
);

const ROSTER = script(
  'roster',
  `${LIST}
local alive, lapsed = {}, {}
for _, worker in ipairs(call('HKEYS', WORKERS)) do
  if isListed(worker) then table.insert(call('EXISTS', lockOf(worker)) == 1 and alive or lapsed, worker) end
end
return {alive, lapsed, call('HGET', meta, 'departures') or '0'}`,
);

const DEPARTED_HOLDERS = script(
  'departedHolders',
  `${LIST}
local departed = {}
for _, worker in ipairs(call('HKEYS', key('holders'))) do
  if not isListed(worker) then table.insert(departed, worker) end
end
return departed`,
);

const ADVERTISE = script(
  'advertise',
  `${LIST}
if isListed(args.worker) then call('HSET', WORKERS, args.worker, args.code) end`,
);

const CODE_OF = script('codeOf', `return call('HMGET', key('workers'), unpack(args.workers))`);

export class Workers {
  private readonly queue: Queue<object, unknown, string, object, unknown, string>;
  private readonly fetcher: Worker;

  constructor(
    private readonly link: Link,
    private readonly scripts: Scripts,
  ) {
    this.queue = link.queue(QUEUE);
    this.fetcher = link.manualWorker(QUEUE);
  }

  async join(): Promise<string> {
    await this.link.connectSpare();
    const worker = await this.link.call(() => this.takeNewJob());
    await this.run(JOIN, { worker });
    return worker;
  }

  async renew(worker: string, duration: number): Promise<boolean> {
    const args = { bull: this.queue.toKey(''), worker, duration: Math.ceil(duration) };
    return (await this.link.onSpare((client) => this.scripts.run<number>(RENEW, args, client))) === 1;
  }

  async leave(worker: string): Promise<void> {
    await this.run(LEAVE, { worker });
    await this.link.call(() => this.queue.remove(worker));
  }

  /** BullMQ looks once in `stalledInterval`, however many ask. It takes a job for stalled on its second look. */
  removeLapsed(): Promise<void> {
    return this.link.call(async () => {
      for (const id of await this.fetcher.getBackend().moveStalledJobsToWait()) await this.queue.remove(id);
    });
  }

  async roster(): Promise<Roster> {
    const [alive, lapsed, departures] = await this.run<[string[], string[], string]>(ROSTER);
    return { alive, hasLapsed: lapsed.length > 0, departures: Number(departures) };
  }

  departedHolders(): Promise<string[]> {
    return this.run(DEPARTED_HOLDERS);
  }

  advertise(worker: string, code: string): Promise<void> {
    return this.run(ADVERTISE, { worker, code });
  }

  async codeOf(workers: readonly string[]): Promise<(string | null)[]> {
    if (workers.length === 0) return [];
    const texts = await this.run<(string | null)[]>(CODE_OF, { workers });
    return texts.map((text) => (text === '' ? null : text));
  }

  private run<Result = undefined>(script: Script, args: object = {}): Promise<Result> {
    return this.scripts.run(script, { bull: this.queue.toKey(''), ...args });
  }

  private async takeNewJob(): Promise<string> {
    for (;;) {
      // The types leave out that there may be no job.
      const job = (await this.fetcher.getNextJob(TOKEN, { block: false })) as Job | undefined;
      if (job === undefined) await this.queue.add('worker', {}, { jobId: randomUUID() });
      else if (job.attemptsStarted === 1) return job.id as string;
      // It has stalled, and whoever found that did not get as far as removing it.
      else await this.leave(job.id as string);
    }
  }
}
