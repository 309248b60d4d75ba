import type { Redis } from 'ioredis';
import type { StoreListener } from '../scheduler/store/store.js';
import { sleep } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import type { Link } from './link.js';

const NOTICES_KEPT = 200;
const BLOCK_FOR = 5 * SECOND;
const RETRY_AFTER = 100;

/** What a script has to tell every worker. It is written with the change that it is about, so it cannot be left out. */
interface Notice {
  /** The process that need not heed it. */
  readonly from?: string;
  readonly wakeAt?: number;
  readonly isCancelling?: boolean;
}

export const ANNOUNCE = `
local function announce(notice)
  call('XADD', key('notices'), 'MAXLEN', '~', ${NOTICES_KEPT}, '*', 'notice', cjson.encode(notice))
end`;

/** Resolves once it is listening, and goes on until the link is closed. */
export async function listen(link: Link, key: string, origin: string, listener: StoreListener): Promise<void> {
  const client = await link.connectAnother();
  let last: string | null = await link.call(() => latestId(client, key), client);

  function missedSome(): void {
    listener.wake();
    listener.runCancelled();
  }

  function heed({ from, wakeAt, isCancelling }: Notice): void {
    if (from === origin) return;
    if (wakeAt !== undefined) listener.wake(wakeAt);
    if (isCancelling) listener.runCancelled();
  }

  async function readOn(): Promise<void> {
    if (last === null) {
      last = await latestId(client, key);
      missedSome();
    }
    const entries = await readAfter(client, key, last);
    if (link.isClosed) return;
    if (entries.length >= NOTICES_KEPT) missedSome();
    for (const [id, [, text = '']] of entries) {
      last = id;
      heed(JSON.parse(text) as Notice);
    }
  }

  void (async () => {
    while (!link.isClosed) {
      // The connection reports its own faults.
      await link.call(readOn, client).catch(() => {
        last = null;
        return link.isClosed ? undefined : sleep(RETRY_AFTER);
      });
    }
  })();
}

async function latestId(client: Redis, key: string): Promise<string> {
  return (await client.xrevrange(key, '+', '-', 'COUNT', 1))[0]?.[0] ?? '0';
}

async function readAfter(client: Redis, key: string, id: string): Promise<[string, string[]][]> {
  return (await client.xread('BLOCK', BLOCK_FOR, 'STREAMS', key, id))?.[0]?.[1] ?? [];
}
