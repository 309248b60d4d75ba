// A job's head is the one line of it that the scripts read. Its fields are parted by tabs, which no name can hold:
// version, permits, queuedAt, the concurrency and key of its limit, its queue, and the indexes that it is in.
import type { Write } from '../scheduler/model/summary.js';
import { queueOf } from '../scheduler/store/store.js';

export const CANCELLING = 'cancelling';
/** The one index that is in order of a time, `staleAt`, and not of names. */
export const GOING_STALE = 'stale';
/** With a worker's name after it, the index of the jobs that it holds. */
export const HELD_BY = 'held:';

interface Conditions {
  readonly state?: Write['state'] | undefined;
  readonly failing?: boolean | undefined;
  readonly runOnStart?: boolean | undefined;
}

/** There is an index for each combination of conditions, so a page of names is one range of it. */
export function indexFor({ state, failing, runOnStart }: Conditions): string {
  return `${state ?? 'all'}${failing ? ',failing' : ''}${runOnStart ? ',runOnStart' : ''}`;
}

function indexesOf({ job, state, isFailing, workers, isCancelling, staleAt }: Write): string {
  let indexes = isCancelling ? CANCELLING : '';
  if (staleAt !== null) indexes += ` ${GOING_STALE}`;
  for (const worker of workers) indexes += ` ${HELD_BY}${worker}`;
  if (state === 'removed') return indexes;
  for (const failing of isFailing && state !== 'member' ? [false, true] : [false])
    for (const runOnStart of job.spec.rules.runOnStart ? [false, true] : [false])
      indexes += ` ${indexFor({ failing, runOnStart })} ${indexFor({ state, failing, runOnStart })}`;
  return indexes;
}

export function encodeHead(write: Write): string {
  const { version, permits, queuedAt, spec } = write.job;
  const { concurrency = '', key = '' } = spec.rules.limit ?? {};
  return `${version}\t${permits}\t${queuedAt ?? ''}\t${concurrency}\t${key}\t${queueOf(write.job)}\t${indexesOf(write)}`;
}

export function decodeHead(head: string): [version: number, permits: number, queuedAt: number | null] {
  const [version, permits, queuedAt] = head.split('\t', 3);
  return [Number(version), Number(permits), queuedAt ? Number(queuedAt) : null];
}
