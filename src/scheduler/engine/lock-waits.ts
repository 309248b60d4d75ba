import { StorageError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { realClock, sleep } from '../../time/clock.js';
import { SECOND } from '../../time/units.js';
import { BATCH_SIZE } from '../store/store.js';
import { JobEdit, type WriteRequest } from './job-edit.js';

const WAIT_FOR_LOCK = 10 * SECOND;
const LONGEST_PAUSE = 250;

export function lockedError(name: string): StorageError {
  return new StorageError(`The job ${show(name)} is locked by a transaction that has not ended.`);
}

/** Waits before another try at a locked job, for longer each time. It gives false when it is time to give up. */
export async function pauseForLock(lockedSince: number): Promise<boolean> {
  const waited = realClock.now() - lockedSince;
  if (waited > WAIT_FOR_LOCK) return false;
  await sleep(Math.min(waited + 2, LONGEST_PAUSE));
  return true;
}

export interface LockWaitsParts {
  /** Tries the edits once, and settles those that are not locked. */
  write(edits: readonly JobEdit[]): Promise<void>;
  /** Does the work, and does it again after a failure if this committer's work must land. */
  attempt(work: () => Promise<void>): Promise<void>;
  isGivingUp(): boolean;
}

/** Tries locked jobs again beside the committer's own loop, since the application's transaction may hold one for long. */
export class LockWaits {
  /** For each job that is being waited for, the requests that have come for it since. */
  private readonly following = new Map<string, WriteRequest[]>();
  private readonly waits = new Set<Promise<void>>();

  constructor(private readonly parts: LockWaitsParts) {}

  get idle(): Promise<unknown> | null {
    return this.waits.size === 0 ? null : Promise.all(this.waits);
  }

  /** Whether the request is for a job that is being waited for. If so, it is kept, so that it overtakes no other. */
  keeps(request: WriteRequest): boolean {
    const following = this.following.get(request.name);
    if (following === undefined) return false;
    following.push(request);
    request.heldUp?.();
    return true;
  }

  add(edits: readonly JobEdit[]): void {
    for (const { name, requests } of edits) {
      this.following.set(name, this.following.get(name) ?? []);
      for (const request of requests) request.heldUp?.();
    }
    const wait: Promise<void> = this.waitFor(edits).then(() => void this.waits.delete(wait));
    this.waits.add(wait);
  }

  private async waitFor(locked: readonly JobEdit[]): Promise<void> {
    let edits = locked;
    let gaveUp: StorageError | undefined;
    const tryForAWhile = async (): Promise<void> => {
      let since = realClock.now();
      while (edits[0] !== undefined) {
        if (this.parts.isGivingUp() || !(await pauseForLock(since))) {
          gaveUp = lockedError(edits[0].name);
          throw gaveUp;
        }
        await this.parts.write(edits.slice(0, BATCH_SIZE));
        if (edits.some(({ isSettled }) => isSettled)) since = realClock.now();
        edits = edits.flatMap((edit) => (edit.isSettled ? this.nextAfter(edit) : edit));
      }
    };
    await this.parts.attempt(tryForAWhile).catch((error: unknown) => {
      for (const edit of edits) {
        const failure = { error: error === gaveUp ? lockedError(edit.name) : error };
        if (!edit.isSettled) edit.settle(failure);
        for (const request of this.following.get(edit.name) ?? []) request.settle(failure);
        this.following.delete(edit.name);
      }
    });
  }

  private nextAfter({ name }: JobEdit): JobEdit[] {
    const requests = this.following.get(name)?.splice(0) ?? [];
    if (requests.length > 0) return [new JobEdit(name, requests)];
    this.following.delete(name);
    return [];
  }
}
