// The least that a queue on SQLite can do: it inserts each row, takes it and finishes it, in synced batches of 1,000.
import Database from 'better-sqlite3';
import { input, report } from './support.js';

const BATCH = 1000;
const database = new Database(input.path).exec(`
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  CREATE TABLE jobs (name TEXT UNIQUE, state TEXT, record TEXT);
  CREATE INDEX jobs_by_state ON jobs (state)`);
const insert = database.prepare('INSERT INTO jobs VALUES (:name, :state, :record)');
const update = database.prepare('UPDATE jobs SET state = :state, record = :record WHERE name = :name');

const writeBatch = database.transaction((statement, state, first) => {
  for (let index = first; index < first + BATCH; index++)
    statement.run({ name: `job-${index}`, state, record: JSON.stringify({ index, state, time: Date.now() }) });
});

const began = performance.now();
for (let first = 0; first < input.count; first += BATCH) {
  writeBatch(insert, 'scheduled', first);
  writeBatch(update, 'running', first);
  writeBatch(update, 'finished', first);
}
report({ perSecond: (input.count * 1000) / (performance.now() - began) });
