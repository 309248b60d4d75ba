// A job comes back as one text, which costs the driver less than seven columns. No name or JSON holds a tab.
import type { Job } from '../../scheduler/model/job.js';
import { decodeProgress, decodeSpec } from '../../scheduler/store/codec.js';

/** A job with the place where its row was last seen, which saves its next write a search of the index. */
export interface LocatedJob extends Job {
  ctid?: string | undefined;
}

const FIELDS = ['name', 'version', 'permits', 'queued_at', 'spec', 'progress', 'ctid'];

/** Of a row with the alias `job`. */
export const JOB_LINE = `concat(${FIELDS.map((field) => `job.${field}`).join(`, E'\\t', `)})`;

/** What to select in a subquery that locks. The server would make the line even for a row that it then skips. */
export const JOB_FIELDS = FIELDS.map((field) => `job.${field}`).join(', ');

export function jobFrom(line: string): LocatedJob {
  const [name = '', version, permits, queuedAt, spec = '', progress = '', ctid] = line.split('\t');
  return {
    name,
    version: Number(version),
    permits: Number(permits),
    queuedAt: queuedAt ? Number(queuedAt) : null,
    spec: decodeSpec(spec),
    progress: decodeProgress(progress),
    ctid,
  };
}
