import type { Redis } from 'ioredis';
import { sleep } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import type { Link } from './link.js';
import { NOTICES_KEPT } from './scripts/prelude.js';

const BLOCK_FOR = 5 * SECOND;
const RETRY_AFTER = 100;

/** What a script has to tell every worker. It is written with the change that it is about, so it cannot be left out. */
export interface Notice {
  readonly from?: string;
  /** Jobs are due soon. */
  readonly due?: readonly (readonly [queue: string, time: number])[];
  readonly isCancelling?: boolean;
  /** BullMQ has delivered a wake-up, so jobs that nobody has been told of are drawing near. */
  readonly isWakeUp?: boolean;
}

export interface NoticeListener {
  heard(notice: Notice): void;
  /** There may have been notices that were not heard. */
  missedSome(): void;
}

/** Resolves once it is listening, and goes on until the link is closed. */
export async function listenForNotices(link: Link, key: string, listener: NoticeListener): Promise<void> {
  const client = await link.connectAnother();
  const latest = async (): Promise<string> => (await client.xrevrange(key, '+', '-', 'COUNT', 1))[0]?.[0] ?? '0';
  let last: string | null = await link.call(latest, client);

  async function readOn(): Promise<void> {
    if (last === null) {
      last = await latest();
      listener.missedSome();
    }
    const entries = await readAfter(client, key, last);
    if (link.isClosed) return;
    if (entries.length >= NOTICES_KEPT) listener.missedSome();
    for (const [id, [, text = '']] of entries) {
      last = id;
      listener.heard(JSON.parse(text) as Notice);
    }
  }

  void (async () => {
    while (!link.isClosed) {
      // The connection reports its own faults, and the heartbeat those of the server.
      await link.call(readOn, client).catch(() => {
        last = null;
        return link.isClosed ? undefined : sleep(RETRY_AFTER);
      });
    }
  })();
}

async function readAfter(client: Redis, key: string, id: string): Promise<[string, string[]][]> {
  return (await client.xread('BLOCK', BLOCK_FOR, 'STREAMS', key, id))?.[0]?.[1] ?? [];
}
