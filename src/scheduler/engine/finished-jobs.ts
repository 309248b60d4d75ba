import { isGood, isSpent } from '../model/advance.js';
import type { Change } from '../model/change.js';
import { remove } from '../model/declare.js';
import type { Committer } from './committer.js';

const MOST_KEPT = 10_000;

/** Bounds the finished jobs that are kept in memory. The oldest success goes first, and a failure only if there is none. */
export class FinishedJobs {
  /** Each is in the order that they finished. */
  private readonly succeeded = new Set<string>();
  private readonly failed = new Set<string>();

  constructor(private readonly edits: Pick<Committer, 'send'>) {}

  note({ job, before }: Change): void {
    if (isSpent(before)) {
      this.succeeded.delete(job.name);
      this.failed.delete(job.name);
    }
    if (isSpent(job)) (isGood(job.progress.lastOutcome) ? this.succeeded : this.failed).add(job.name);
  }

  trim(): void {
    for (const names of [this.succeeded, this.failed]) {
      for (const name of names) {
        if (this.succeeded.size + this.failed.size <= MOST_KEPT) return;
        names.delete(name);
        this.edits.send(name, removeIfSpent);
      }
    }
  }
}

function removeIfSpent(change: Change): void {
  if (isSpent(change.job)) remove(change);
}
