// What the page and the server say to each other.
import type { Failures } from '../operations/failures.js';
import type { MissedCount } from '../operations/slots.js';
import type { RunInProgress } from '../scheduler/queries/activity.js';
import type { JobInfo } from '../scheduler/queries/job-info.js';
import type { HistoryEntry, Outcome } from '../scheduler/model/history.js';

/** As it arrives through JSON. */
type Sent<Value> = { [Key in keyof Value]: Date extends Value[Key] ? Exclude<Value[Key], Date> | string : Value[Key] };

export type JobSummary = Omit<Sent<JobInfo>, 'data' | 'options' | 'policy' | 'retry'> & {
  retry: Sent<NonNullable<JobInfo['retry']>> | null;
  /** Whether schedulers are started, and none of them has its code. */
  lacksCode: boolean;
};
export type Job = JobSummary & Pick<JobInfo, 'data' | 'options' | 'policy'> & { isDataHidden: boolean };
export type Entry = Sent<Omit<HistoryEntry, 'output'>> &
  MissedCount & {
    hasOutput: boolean;
    /** Whether its slot has been run again since. It is known only in a job's own history. */
    rerunState?: 'succeeded' | 'running' | 'backfilled' | null;
  };
export type { Failures };

/** The filters of the list, as they stand in the page's URL. */
export type FilterTexts = Partial<Record<'search' | 'handler' | 'inCode' | 'tenant' | 'cause' | 'show', string>>;

export interface About {
  readOnly: boolean;
  /** Those that this process has the code for. */
  handlers: string[];
  /** Those that stored jobs name. */
  storedHandlers: string[];
  /** That of the settings file. */
  timeZone?: string;
  /** How many schedulers are started. Null if the store did not say. */
  workers: number | null;
  /** The time on the scheduler's clock. */
  now: number;
}

export interface JobList {
  jobs: (JobSummary & { recent: Outcome[] })[];
  cursor: string | null;
}

export interface HistoryFacts {
  /** How many entries there are of the kind that was asked for. */
  matching: number;
  problems: number;
  byHand: number;
  backfilled: number;
  /** Whether the history is longer than what these were counted from. */
  isCut: boolean;
  /** How many entries are no longer kept. */
  dropped: number;
}

export interface JobDetail {
  job: Job;
  open: (Omit<RunInProgress<string>, 'output'> & { hasOutput: boolean })[];
  /** How many runs have been asked for, and are waiting behind those. */
  requested: number;
  history: Entry[];
  facts: HistoryFacts;
}

export interface Output {
  /** The lines before a cut and after it. Null if the run is no longer on record. */
  parts: string[][] | null;
}

export interface Runs {
  runs: (Entry & { name: string; handler: string | null })[];
  cursor: string | null;
}

export interface Hour {
  runs: number;
  failures: number;
  /** Those that were neither cancelled nor interrupted. */
  completedRuns: number;
  /** Of all the completed runs, in milliseconds. */
  duration: number;
}

export interface HandlerFigures {
  handler: string | null;
  /** In English. Null if it has none, or this process does not have the handler. */
  limit: string | null;
  running: number;
  /** The first few. */
  runningNames: string[];
  waiting: number;
  heldUntil: number | null;
  /** Of the last two days, oldest first. */
  hours: Hour[];
}

export interface Handlers {
  /** When the first hour begins. */
  from: number;
  handlers: HandlerFigures[];
}

export interface BackfillCount {
  count: number;
  /** Whether the job has overdue slots in the period, which a backfill may take over too. */
  isAtLeast: boolean;
}

export interface Preview {
  description: string;
  times: string[];
  /** Why those times will not run, if they will not. */
  note: string | null;
  /** The policy's plain-data form. */
  data: unknown;
  timeZone?: string;
}

/** One character for each column of the timeline: nothing, a good run, a cancelled one, a bad one, missed slots, a run in flight, or a slot to come. */
export type Mark = ' ' | 'o' | 'c' | 'x' | 'm' | 'r' | 'p';

export interface Timeline {
  from: number;
  now: number;
  /** The milliseconds in a column. */
  step: number;
  /** For each column, how many jobs are planned to start in it. A group counts as its members. */
  planned: number[];
  /** For each column, how many runs ended in it, and how many of those failed. */
  ended: number[];
  failed: number[];
  /** Whether a search has found too many histories to read them all. */
  isPastPartial: boolean;
  lanes: { name: string; marks: string }[];
  /** The columns with most planned, and the first few of their jobs. The one that was asked for has them all. */
  busiest: { column: number; names: string[] }[];
  /** Whether there are more jobs than were counted. */
  isPartial: boolean;
}
