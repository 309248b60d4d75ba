import type { HandlerName } from '../define-handler.js';
import type { JobState } from '../model/state.js';
import type { JobInfo } from './job-info.js';

/** Each condition that is given must hold. */
export interface JobFilter {
  /** Only names that start with this. */
  prefix?: string;
  /** Only names that contain this, in any letter case. */
  search?: string;
  /** Only the jobs of this handler or, for null, those that were made with `add`. */
  handler?: HandlerName | null;
  tenant?: string;
  state?: JobState;
  /** Only jobs whose last run failed, that wait to retry, that ended on a missed slot, or whose policy is at fault. */
  failing?: boolean;
  /** Only failing jobs that have exactly this `cause`. */
  cause?: string;
  /** Only jobs that no started scheduler has the code for. While none is started, it matches nothing. */
  noHandler?: boolean;
}

export const FILTER_NAMES = [
  'prefix',
  'search',
  'handler',
  'tenant',
  'state',
  'failing',
  'cause',
  'noHandler',
] as const;

export interface ListOptions extends JobFilter {
  /** Default: 1,000. */
  limit?: number;
  /** The `cursor` of the page before. */
  cursor?: string | null;
}

export interface JobPage {
  /** In order of name. */
  jobs: JobInfo[];
  /** Null on the last page. */
  cursor: string | null;
}
