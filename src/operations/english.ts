// The dashboard's page uses this too, so it imports nothing.

export const NO_PROBLEMS = 'No active job is overdue, overrunning, faulted, stale or without code.';
export const ONLY_LATEST_SLOT =
  'Only the latest failed or missed slot is run again, and only if it is not waiting already. Backfill runs older and cancelled slots.';

/** `1 job`, `1,200 jobs` */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** What one of `health()`'s counts is called. Its `running` includes the jobs that are only waiting. */
export function labelOfCount(name: string): string {
  return name === 'running' ? 'in progress' : name;
}

export function sentences(...parts: (string | false | null)[]): string {
  return parts.filter(Boolean).join(' ');
}

/** `3 jobs`, `1 job and 2 group members` */
export function describeSurvey({ count, otherMembers }: { count: number; otherMembers: number }): string {
  return counted(count, 'job') + (otherMembers === 0 ? '' : ` and ${counted(otherMembers, 'group member')}`);
}
