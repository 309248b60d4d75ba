import type { RedisQueueBackend } from 'bullmq';
import type { FencedWrites, Lock, LogRow, QueueName } from './fenced-writes.js';

// The keys are the locked job and the prefix of the records. The first argument is the lock's token.
const UNDER_LOCK = `if redis.call('GET', KEYS[1] .. ':lock') ~= ARGV[1] then return 0 end`;

const SCRIPTS = {
  tickwrightSaveTurn: `
    if (cjson.decode(redis.call('HGET', KEYS[1], 'data')).saves or 0) >= tonumber(ARGV[2]) then return 0 end
    redis.call('HSET', KEYS[1], 'data', ARGV[3])
    for index = 5, #ARGV, 3 do
      local record = KEYS[2] .. ARGV[index]
      if redis.call('HGET', record, 'name') == ARGV[index + 1] then
        local excess = redis.call('RPUSH', record .. ':logs', ARGV[index + 2]) - tonumber(ARGV[4])
        if excess > 0 then redis.call('LTRIM', record .. ':logs', excess, -1) end
      end
    end`,
  tickwrightSetRecord: `
    if redis.call('EXISTS', KEYS[2] .. ARGV[2]) == 0 then return 0 end
    redis.call('HSET', KEYS[2] .. ARGV[2], 'name', ARGV[3], 'data', ARGV[4])`,
  tickwrightRemoveRecord: `
    redis.call('DEL', KEYS[2] .. ARGV[2], KEYS[2] .. ARGV[2] .. ':logs')
    redis.call('LREM', KEYS[2] .. 'wait', 1, ARGV[2])`,
};

export class RedisWrites implements FencedWrites {
  private readonly client: RedisQueueBackend['client'];

  constructor(
    backend: RedisQueueBackend,
    private readonly records: QueueName,
  ) {
    this.client = backend.client.then((client) => {
      for (const [name, body] of Object.entries(SCRIPTS))
        client.defineCommand(name, { numberOfKeys: 2, lua: `${UNDER_LOCK}${body}\nreturn 1` });
      return client;
    });
  }

  saveTurn(lock: Lock, data: { saves: number }, rows: readonly LogRow[], rowsKept: number): Promise<boolean> {
    return this.run('tickwrightSaveTurn', lock, [data.saves, JSON.stringify(data), rowsKept].concat(...rows));
  }

  setRecord(lock: Lock, id: string, name: string, data: object): Promise<boolean> {
    return this.run('tickwrightSetRecord', lock, [id, name, JSON.stringify(data)]);
  }

  removeRecord(lock: Lock, id: string): Promise<boolean> {
    return this.run('tickwrightRemoveRecord', lock, [id]);
  }

  private async run(script: keyof typeof SCRIPTS, lock: Lock, values: readonly (string | number)[]): Promise<boolean> {
    const keys = [lock.queue.toKey(lock.id), this.records.toKey('')];
    return (await (await this.client).runCommand(script, [...keys, lock.token, ...values])) === 1;
  }
}
