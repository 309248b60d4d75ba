// A job comes back as one text, which costs the driver less than many columns. No name or JSON holds a tab.
import { applyDirectStart, type DirectStart } from '../../scheduler/model/direct-start.js';
import type { Job } from '../../scheduler/model/job.js';
import { decodeProgress, decodeSpec } from '../../scheduler/store/codec.js';
import { BoundedCache } from '../../time/bounded-cache.js';

/** A job with the place where its row was last seen, which saves its next write a search of the index. */
export interface LocatedJob extends Job {
  ctid?: string | undefined;
}

export interface ReadJob extends LocatedJob {
  /** Null if it has no wake time, as after a direct start. */
  readonly wakeAt: number | null;
  /** If so, that has been applied to it. Such a job is not due, so one that a claim gives was started by that claim. */
  readonly hasDirectStart: boolean;
}

/** Of a row with the alias `job`. Only the last field may be null, since that leaves out its tab too. */
export const JOB_LINE = `concat_ws(
  E'\\t', job.name, job.version, job.permits, coalesce(job.queued_at::text, ''), coalesce(job.wake_at::text, ''),
  job.spec, job.progress, job.ctid, job.direct_start
)`;

const timeFrom = (text: string | undefined): number | null => (text ? Number(text) : null);

/** The text of a direct start, from three SQL values. */
export const directStartText = ({ worker, time, fullSince }: Record<keyof DirectStart, string>): string =>
  `concat(${worker}, ' ', ${time}, ' ', ${fullSince})`;

// All the jobs of a claim have the same one.
const directStarts = new BoundedCache(16, (text): DirectStart => {
  const [worker = '', time, fullSince] = text.split(' ');
  return { worker, time: Number(time), fullSince: timeFrom(fullSince) };
});

export function jobFrom(line: string): ReadJob {
  // Read by index, since destructuring an array goes through an iterator, which is slow until it has been optimised.
  // prettier-ignore
  const {
    0: name = '', 1: version, 2: permits, 3: queuedAt, 4: wakeAt, 5: spec = '', 6: progress = '', 7: ctid,
    8: directStart,
  } = line.split('\t');
  const job = {
    name,
    version: Number(version),
    permits: Number(permits),
    queuedAt: timeFrom(queuedAt),
    spec: decodeSpec(spec),
    progress: decodeProgress(progress),
    ctid,
    wakeAt: timeFrom(wakeAt),
    hasDirectStart: directStart !== undefined,
  };
  if (directStart !== undefined) applyDirectStart(job, directStarts.get(directStart));
  return job;
}
