// A batch of writes goes to the server as one parameter for each column, with a line for each job and an empty line for
// null. No name or JSON holds a line break, and this costs both sides less than arrays, which need escaping.
import type { Write } from '../../scheduler/model/summary.js';
import { encodeEntry, encodeProgress, encodeSpec } from '../../scheduler/store/codec.js';
import { queueOf } from '../../scheduler/store/store.js';

type Value = string | number | null | undefined;
export type Column = readonly [type: 'text' | 'bigint' | 'integer' | 'boolean', read: (write: Write) => Value];
export type Columns = Readonly<Record<string, Column>>;

export const flag = (read: (write: Write) => boolean): Column => ['boolean', (write) => (read(write) ? 't' : null)];

const whole = (value: number | null | undefined): Value => value && Math.min(value, Number.MAX_SAFE_INTEGER);

export const NAME: Column = ['text', ({ job }) => job.name];
export const OLD_VERSION: Column = ['bigint', ({ oldVersion }) => oldVersion];

/** What every write sets. */
export const PROGRESS_COLUMNS: Columns = {
  version: ['bigint', ({ job }) => job.version],
  wake_at: ['bigint', ({ wakeAt }) => whole(wakeAt)],
  queued_at: ['bigint', ({ job }) => job.queuedAt],
  permits: ['integer', ({ job }) => job.permits || null],
  is_failing: flag(({ isFailing }) => isFailing),
  is_cancelling: flag(({ isCancelling }) => isCancelling),
  state: ['text', ({ state }) => state],
  workers: ['text', ({ workers }) => (workers.length > 1 ? workers.join(' ') : workers[0])],
  progress: ['text', ({ job }) => encodeProgress(job.progress)],
  entries: ['text', ({ entries }) => (entries.length === 0 ? null : entries.map(encodeEntry).join('\t'))],
  added: ['integer', ({ entries }) => entries.length || null],
};

const hasSpec = (write: Write): boolean => write.isNewSpec || write.oldVersion === 0;

/** These are null while the spec stays as it was. */
export const SPEC_COLUMNS: Columns = {
  spec: ['text', (write) => (hasSpec(write) ? encodeSpec(write.job.spec) : null)],
  queue: ['text', (write) => (hasSpec(write) ? queueOf(write.job) : null)],
  runs_on_start: flag((write) => hasSpec(write) && write.job.spec.rules.runOnStart),
  limit_key: ['text', (write) => (hasSpec(write) ? write.job.spec.rules.limit?.key : null)],
  limit_concurrency: ['bigint', (write) => (hasSpec(write) ? whole(write.job.spec.rules.limit?.concurrency) : null)],
};

export function parametersFor(columns: Columns): string {
  return Object.keys(columns)
    .map((name) => `p_${name} text`)
    .join(', ');
}

/** The rows that the parameters hold, with the alias `w`. `w.place` counts from 1. */
export function rowsFrom(columns: Columns, names = Object.keys(columns)): string {
  const arrays = names.map((name) => `string_to_array(p_${name}, E'\\n', '')::${columns[name]?.[0] ?? ''}[]`);
  return `unnest(${arrays.join(', ')}) WITH ORDINALITY AS w (${names.join(', ')}, place)`;
}

export function valuesFor(columns: Columns, writes: readonly Write[]): string[] {
  return Object.values(columns).map(([, read]) => {
    // `unnest` fills out a short array with nulls, so a column that is seldom used costs nothing.
    const values: Value[] = [];
    writes.forEach((write, index) => {
      const value = read(write);
      if (value !== null && value !== undefined) values[index] = value;
    });
    return values.join('\n');
  });
}
