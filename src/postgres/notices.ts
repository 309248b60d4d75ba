// What one process tells the others through NOTIFY. The poll finds whatever is lost.
import type { Write } from '../scheduler/model/summary.js';
import type { StoreHost } from '../scheduler/store/store.js';
import { SECOND } from '../time/units.js';

// The poll finds a later wake time soon enough, and a commit that notifies has to take its turn with all the others.
const TELL_WITHIN = 2 * SECOND;

/** Null if there is nothing to tell. */
export function noticeOf(writes: readonly Write[], sender: string, now: number): string | null {
  let wakeAt = Infinity;
  let isCancelling = false;
  for (const write of writes) {
    wakeAt = Math.min(wakeAt, write.wakeAt ?? Infinity);
    isCancelling ||= write.isCancelling;
  }
  const isSoon = wakeAt < now + TELL_WITHIN;
  // Another's estimate of the time may be a little behind, which must not make it wait for a job that is due.
  if (wakeAt <= now) wakeAt = 0;
  return isSoon || isCancelling ? `${sender} ${isSoon ? wakeAt : ''} ${isCancelling ? 'cancel' : ''}` : null;
}

/** A process knows of its own writes already. */
export function heedNotice(notice: string, self: string, host: StoreHost): void {
  const [sender, wakeAt, cancel] = notice.split(' ');
  if (sender === self) return;
  if (wakeAt && Number.isFinite(Number(wakeAt))) host.wake(Number(wakeAt));
  if (cancel) host.runCancelled();
}
