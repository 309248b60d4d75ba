// What the page and the server say to each other.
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
export type Entry = Sent<HistoryEntry>;

export interface About {
  readOnly: boolean;
  handlers: string[];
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

export interface JobDetail {
  job: Job;
  history: Entry[];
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

/** One character for each column of the timeline: nothing, a good run, a bad one, missed slots, a run in flight, or a slot to come. */
export type Mark = ' ' | 'o' | 'x' | 'm' | 'r' | 'p';

export interface Timeline {
  from: number;
  now: number;
  /** The milliseconds in a column. */
  step: number;
  /** For each column, how many jobs are planned to start in it. A group counts as its members. */
  planned: number[];
  /** The same for the jobs that did start. Null if there are too many histories to read. */
  started: number[] | null;
  lanes: { name: string; marks: string }[];
  /** The columns with most planned, and the first few of their jobs. The one that was asked for has them all. */
  busiest: { column: number; names: string[] }[];
  /** How many jobs and groups could have had a lane. */
  jobCount: number;
  /** Whether there are more jobs than were counted. */
  isPartial: boolean;
}
