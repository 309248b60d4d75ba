// A job comes back as one text, which costs the driver less than six columns. No name or JSON holds a tab.
import type { Job } from '../../scheduler/model/job.js';
import { decodeJob } from '../../scheduler/store/codec.js';

/** Of a row with the alias `job`. */
export const JOB_LINE = `concat(job.name, E'\\t', job.version, E'\\t', job.permits, E'\\t', job.queued_at, E'\\t', job.spec, E'\\t', job.progress)`;

type Fields = [name: string, version: string, permits: string, queuedAt: string, spec: string, progress: string];

export function jobFrom(line: string): Job {
  const [name, version, permits, queuedAt, spec, progress] = line.split('\t') as Fields;
  return decodeJob(name, Number(version), Number(permits), queuedAt === '' ? null : Number(queuedAt), spec, progress);
}
