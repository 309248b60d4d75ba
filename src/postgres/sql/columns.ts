// A batch of writes goes to the server as one parameter for each column. Long texts and large numbers go as binary
// arrays, which neither side has to parse. The rest go as one text, with a line for each job and an empty line for null.
import { directStartBefore } from '../../scheduler/model/direct-start.js';
import type { Write } from '../../scheduler/model/summary.js';
import { encodeProgress, encodeSpec } from '../../scheduler/store/codec.js';
import { encodeEntries } from '../../scheduler/store/history-rows.js';
import { queueOf } from '../../scheduler/store/store.js';
import { toBigintArray, toTextArray } from './binary-array.js';
import type { LocatedJob } from './job-line.js';

type Value = string | number | null | undefined;
export type Column = readonly [
  type: 'long text' | 'text' | 'bigint' | 'integer' | 'boolean' | 'tid',
  read: (write: Write) => Value,
];
export type Columns = Readonly<Record<string, Column>>;

export const flag = (read: (write: Write) => boolean): Column => ['boolean', (write) => (read(write) ? 't' : null)];

const whole = (value: number | null | undefined): Value => value && Math.min(value, Number.MAX_SAFE_INTEGER);

export const NAME: Column = ['text', ({ job }) => job.name];

/** Which row a write is for. */
export const ROW_COLUMNS: Columns = {
  tid: ['tid', ({ job }) => (job as LocatedJob).ctid],
  old_version: ['bigint', ({ oldVersion }) => oldVersion],
};

/** Of a row with the alias `job`. No other row has that version, so a place that is out of date matches nothing. */
export const IS_UNCHANGED = 'job.ctid = w.tid AND job.version = w.old_version';

/** What every write sets. */
export const PROGRESS_COLUMNS: Columns = {
  version: ['bigint', ({ job }) => job.version],
  wake_at: ['bigint', ({ wakeAt }) => whole(wakeAt)],
  queued_at: ['bigint', ({ job }) => job.queuedAt],
  stale_at: ['bigint', ({ staleAt }) => whole(staleAt)],
  direct_before: ['bigint', ({ job }) => whole(directStartBefore(job))],
  permits: ['integer', ({ job }) => job.permits || null],
  is_failing: flag(({ isFailing }) => isFailing),
  is_cancelling: flag(({ isCancelling }) => isCancelling),
  state: ['text', ({ state }) => state],
  workers: ['text', ({ workers }) => (workers.length > 1 ? workers.join(' ') : workers[0])],
  progress: ['long text', ({ job }) => encodeProgress(job.progress)],
  entries: ['long text', encodeEntries],
  added: ['integer', ({ entries }) => entries.length || null],
};

const hasSpec = (write: Write): boolean => write.isNewSpec || write.oldVersion === 0;

/** These are null while the spec stays as it was. */
export const SPEC_COLUMNS: Columns = {
  spec: ['long text', (write) => (hasSpec(write) ? encodeSpec(write.job.spec) : null)],
  queue: ['text', (write) => (hasSpec(write) ? queueOf(write.job) : null)],
  runs_on_start: flag((write) => hasSpec(write) && write.job.spec.rules.runOnStart),
  limit_key: ['text', (write) => (hasSpec(write) ? write.job.spec.rules.limit?.key : null)],
  limit_concurrency: ['bigint', (write) => (hasSpec(write) ? whole(write.job.spec.rules.limit?.concurrency) : null)],
};

const BINARY: Partial<Record<Column[0], string>> = { bigint: 'bigint[]', 'long text': 'text[]' };

export function parametersFor(columns: Columns): string {
  return Object.entries(columns)
    .map(([name, [type]]) => `p_${name} ${BINARY[type] ?? 'text'}`)
    .join(', ');
}

/** Declares an array for each column that came as one text. */
export function variablesFor(columns: Columns): string {
  return Object.entries(columns)
    .flatMap(([name, [type]]) => (BINARY[type] ? [] : `a_${name} ${type}[] := string_to_array(p_${name}, E'\\n', '');`))
    .join('\n');
}

/** The rows that the arrays hold, with the alias `w`. `w.place` counts from 1. This costs less than `unnest`. */
export function rowsFrom(columns: Columns): string {
  const fields = Object.entries(columns).map(
    ([name, [type]]) => `${BINARY[type] ? 'p' : 'a'}_${name}[place] AS ${name}`,
  );
  return `(SELECT place, ${fields.join(', ')} FROM generate_series(1, total) AS place) AS w`;
}

/** What is past the end of an array reads as null, so a column that is seldom used costs nothing. */
function valuesOf(read: Column[1], writes: readonly Write[]): (string | number | null)[] {
  const values: (string | number | null)[] = [];
  for (let index = 0; index < writes.length; index++) {
    const value = read(writes[index] as Write) ?? null;
    if (value === null) continue;
    while (values.length < index) values.push(null);
    values.push(value);
  }
  return values;
}

export function valuesFor(columns: Columns, writes: readonly Write[]): (string | Buffer)[] {
  return Object.values(columns).map(([type, read]) => {
    const values = valuesOf(read, writes);
    if (type === 'long text') return toTextArray(values);
    return type === 'bigint' ? toBigintArray(values) : values.join('\n');
  });
}
