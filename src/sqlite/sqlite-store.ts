import type { Host, Update } from '../scheduler/backend.js';
import type { Store } from '../scheduler/local/store.js';
import { decodeSpec, encodeSpec } from '../scheduler/records/codec.js';
import { applyEdit, type Batch, type Edit, type EditResult, resultOf } from '../scheduler/records/edits.js';
import type { StoredEntry } from '../scheduler/records/history.js';
import type { Progress, Stored } from '../scheduler/records/progress.js';
import type { Spec } from '../scheduler/records/spec.js';
import { SECOND } from '../time/units.js';
import type { Connection } from './connection.js';

/** The `attention` column, by which processes signal to each other. 0 is none. */
export const EDITED = 1;
export const UNHANDLED = 2;

export interface Flagged {
  readonly name: string;
  readonly handler: string | null;
  readonly attention: number;
}

interface Row {
  readonly spec: string;
  readonly progress: string | null;
}

const EDIT_PATIENCE = 5 * SECOND;
const SAVE_PATIENCE = SECOND;
// Keeps the write lock from other processes for only a moment at a time.
const EDITS_AT_ONCE = 500;

function decode({ spec, progress }: Row): Stored {
  return { spec: decodeSpec(spec), progress: progress === null ? null : (JSON.parse(progress) as Progress) };
}

export class SqliteStore implements Store {
  /** Writes that come together, or while the database is busy, share a transaction. */
  private pending: { writes: (() => unknown)[]; done: Promise<void> } | null = null;
  private lastCommit: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly connection: Connection,
    private readonly host: Host,
    private readonly onUnhandled: (name: string, handler: string | null) => void,
  ) {}

  read(name: string): Stored | null {
    const [row] = this.all<Row>('SELECT spec, progress FROM jobs WHERE name = ?', name);
    return row ? decode(row) : null;
  }

  specOf(name: string): Spec | null {
    const [row] = this.all<Row>('SELECT spec FROM jobs WHERE name = ?', name);
    return row ? decodeSpec(row.spec) : null;
  }

  scan(prefix: string, after: string, limit: number): Stored[] {
    // One lower bound, so that the search always starts from it.
    const start = Buffer.compare(Buffer.from(after), Buffer.from(prefix)) < 0 ? prefix : `${after}\0`;
    return this.all<Row>('SELECT spec, progress FROM jobs WHERE name >= ? ORDER BY name LIMIT ?', start, limit)
      .map(decode)
      .filter(({ spec }) => spec.name.startsWith(prefix));
  }

  history(name: string, limit: number): StoredEntry[] {
    const rows = this.all<{ entry: string }>(
      'SELECT entry FROM history WHERE name = ? ORDER BY number DESC LIMIT ?',
      name,
      limit,
    );
    return rows.map(({ entry }) => JSON.parse(entry) as StoredEntry);
  }

  flagged(): Flagged[] {
    return this.all('SELECT name, handler, attention FROM jobs WHERE attention > 0');
  }

  /** Changes whenever another process commits. */
  get outsideVersion(): string {
    const [row] = this.all<{ data_version: number }>('PRAGMA data_version');
    return `${this.connection.generation}.${row?.data_version ?? 0}`;
  }

  wakes(): [string, number | null][] {
    const rows = this.all<Flagged & { wakeAt: number | null }>(
      'SELECT name, handler, attention, wake_at AS wakeAt FROM jobs',
    );
    return rows.flatMap(({ name, handler, attention, wakeAt }): [string, number | null][] => {
      if (attention > 0 || !this.host.hasHandler(name, handler)) return [[name, null]];
      return wakeAt === null ? [] : [[name, wakeAt]];
    });
  }

  async edit(batch: Batch, touched: (name: string) => void): Promise<EditResult[]> {
    const results: EditResult[] = [];
    for (let start = 0; start < batch.edits.length; start += EDITS_AT_ONCE) {
      const edits = batch.edits.slice(start, start + EDITS_AT_ONCE);
      // A restart mostly declares what is already there, which needs no lock.
      const unchanged = this.resultsIfUnchanged(edits, batch);
      results.push(
        ...(unchanged ??
          (await this.connection.write(EDIT_PATIENCE, () => edits.map((edit) => this.apply(edit, batch))))),
      );
      if (unchanged === null) for (const { name } of edits) touched(name);
    }
    return results;
  }

  save({ spec, progress, entries, wakeAt }: Update): Promise<void> {
    return this.commit(() => {
      // An edit that this turn has not seen keeps its flag.
      const sql =
        'UPDATE jobs SET progress = ?, wake_at = ?, attention = iif(version = ?, 0, ?) WHERE name = ? AND id = ?';
      this.run(sql, JSON.stringify(progress), wakeAt, spec.version, EDITED, spec.name, spec.id);
      for (const [owner, entry] of entries) this.append(owner, entry);
    });
  }

  markUnhandled(name: string): void {
    let marked: Flagged[] = [];
    this.commit(
      () =>
        (marked = this.all(
          'UPDATE jobs SET attention = ? WHERE name = ? AND attention != ? RETURNING name, handler',
          UNHANDLED,
          name,
          UNHANDLED,
        )),
    ).then(
      () => marked.forEach(({ handler }) => this.onUnhandled(name, handler)),
      (error: unknown) => this.host.reportStorage(error),
    );
  }

  async settled(): Promise<void> {
    await this.lastCommit;
  }

  private commit(write: () => unknown): Promise<void> {
    if (this.pending === null) {
      const writes: (() => unknown)[] = [];
      const done = this.lastCommit.then(() => {
        this.pending = null;
        return this.connection.write(SAVE_PATIENCE, () => writes.forEach((one) => one()));
      });
      this.pending = { writes, done };
      this.lastCommit = done.catch(() => undefined);
    }
    this.pending.writes.push(write);
    return this.pending.done;
  }

  private append({ name, id }: Spec, entry: StoredEntry): void {
    const sql = `INSERT INTO history SELECT name, 1 + ifnull((SELECT max(number) FROM history WHERE name = jobs.name), 0), ?
                 FROM jobs WHERE name = ? AND id = ? RETURNING number`;
    const [{ number } = { number: 0 }] = this.all<{ number: number }>(sql, JSON.stringify(entry), name, id);
    if (number > this.host.historyLimit)
      this.run('DELETE FROM history WHERE name = ? AND number <= ?', name, number - this.host.historyLimit);
  }

  private resultsIfUnchanged(edits: readonly Edit[], batch: Batch): EditResult[] | null {
    const results: EditResult[] = [];
    for (const edit of edits) {
      const stored = this.read(edit.name);
      // A policy at fault is given another turn, since its code may have been mended.
      if (stored === null || applyEdit(stored, edit, batch) !== stored.spec || stored.progress?.end?.reason === 'fault')
        return null;
      results.push(stored.spec.version);
    }
    return results;
  }

  private apply(edit: Edit, batch: Batch): EditResult {
    const { name } = edit;
    const spec = applyEdit(this.read(name), edit, batch);
    if (spec === null) {
      this.run('DELETE FROM jobs WHERE name = ?', name);
      this.run('DELETE FROM history WHERE name = ?', name);
    } else if (typeof spec !== 'string') {
      const sql = `INSERT INTO jobs (name, id, version, handler, attention, spec) VALUES (?, ?, ?, ?, ?, ?)
                   ON CONFLICT DO UPDATE SET (id, version, handler, attention, spec) =
                     (excluded.id, excluded.version, excluded.handler, excluded.attention, excluded.spec)`;
      this.run(sql, name, spec.id, spec.version, spec.declared.handler, EDITED, encodeSpec(spec));
    }
    return resultOf(spec);
  }

  private all<Result>(sql: string, ...parameters: unknown[]): Result[] {
    return this.connection.use(() => this.connection.statement<Result>(sql).all(...parameters));
  }

  private run(sql: string, ...parameters: unknown[]): void {
    this.connection.statement(sql).run(...parameters);
  }
}
