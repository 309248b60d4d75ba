// What one process tells the others through NOTIFY. The poll finds whatever is lost.
import { type Commit, earliestWakeIn } from '../scheduler/store/commit.js';
import type { StoreListener } from '../scheduler/store/store.js';
import { SECOND } from '../time/units.js';

// The poll finds a later wake time soon enough, and a commit that notifies has to take its turn with all the others.
const TELL_WITHIN = 2 * SECOND;

/** The sender, a wake time and the word "cancel", with spaces between. Any may be empty. Null if there is no news. */
export function noticeOf(commit: Commit, sender: string, now: number): string | null {
  const wakeAt = earliestWakeIn(commit);
  const isSoon = wakeAt < now + TELL_WITHIN;
  const isCancelling = commit.jobs.some(({ index }) => index.isCancelling);
  if (!isSoon && !isCancelling) return null;
  // Another's estimate of the time may be a little behind, which must not make it wait for a job that is due.
  const time = wakeAt <= now ? 0 : wakeAt;
  return [sender, isSoon ? time : '', isCancelling ? 'cancel' : ''].join(' ');
}

/** A process knows of its own writes already. */
export function heedNotice(notice: string, self: string, listener: StoreListener): void {
  const [sender, wakeAt, cancel] = notice.split(' ');
  if (sender === self) return;
  if (wakeAt && Number.isFinite(Number(wakeAt))) listener.wake(Number(wakeAt));
  if (cancel) listener.runCancelled();
}
