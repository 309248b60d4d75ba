import { COMMIT_SQL } from './commit.js';
import { FIND_JOBS_SQL } from './find-jobs.js';
import { HISTORY_SQL } from './history.js';
import { READ_JOBS_SQL } from './read-jobs.js';
import { READ_LIMITS_SQL } from './read-limits.js';
import { CREATE_TABLES } from './tables.js';
import { WORKERS_SQL } from './workers.js';
import { WRITE_JOBS_SQL } from './write-jobs.js';
import { WRITE_LIMITS_SQL } from './write-limits.js';

/** Makes every table and function, in the first schema of the search path. Functions may be left from dropped tables. */
export const CREATE_STORE = [
  CREATE_TABLES,
  ...WRITE_JOBS_SQL,
  ...WRITE_LIMITS_SQL,
  ...COMMIT_SQL,
  ...READ_JOBS_SQL,
  ...READ_LIMITS_SQL,
  ...FIND_JOBS_SQL,
  ...HISTORY_SQL,
  ...WORKERS_SQL,
].join(';');
