// What the page and the server say to each other.
import type { JobInfo } from '../scheduler/queries/job-info.js';
import type { HistoryEntry, Outcome } from '../scheduler/model/history.js';

/** As it arrives through JSON. */
type Sent<Value> = { [Key in keyof Value]: Date extends Value[Key] ? Exclude<Value[Key], Date> | string : Value[Key] };

export type Job = Sent<JobInfo>;
export type Entry = Sent<HistoryEntry>;

export interface About {
  readOnly: boolean;
  handlers: string[];
}

export interface JobList {
  jobs: (Omit<Job, 'data' | 'options' | 'policy'> & { recent: Outcome[] })[];
  cursor: string | null;
}

export interface JobDetail {
  job: Job;
  history: Entry[];
}

export interface Preview {
  description: string;
  times: string[];
  /** The policy's plain-data form. */
  data: unknown;
  timeZone?: string;
}

/** One character for each column of the timeline: nothing, a good run, a bad one, missed slots, or a slot to come. */
export type Mark = ' ' | 'o' | 'x' | 'm' | 'p';

export interface Timeline {
  from: number;
  now: number;
  /** The milliseconds in a column. */
  step: number;
  /** For each column, how many jobs start in it. */
  totals: number[];
  lanes: { name: string; marks: string }[];
  /** The coming columns in which most jobs start, with the first few of their names. */
  busiest: { column: number; names: string[] }[];
  jobCount: number;
  /** Whether there are more jobs than were counted. */
  isPartial: boolean;
}
