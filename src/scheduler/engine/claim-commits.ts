import type { Change } from '../model/change.js';
import { release } from '../model/complete.js';
import type { Refusals } from '../store/commit.js';
import { BATCH_BYTES } from '../store/store.js';
import type { Committer } from './committer.js';
import { showsIn } from './lost-answers.js';

const FEWEST_BYTES = 64 * 1024;

export interface ClaimCommitsParts {
  readonly results: Pick<Committer, 'submit'>;
  announce(change: Change): void;
  report(error: unknown): void;
}

/** What a claim of jobs and a claim of lines share: how much each may read, and what follows when one fails. */
export class ClaimCommits {
  /** It shrinks after a failure, since the claim may have timed out on a slow link. */
  bytes = BATCH_BYTES;

  constructor(private readonly parts: ClaimCommitsParts) {}

  /**
   * Makes a claim, and gives the changes that are on record.
   *
   * @param changes - The claim fills it before it commits.
   */
  async settle(changes: readonly Change[], claim: () => Promise<Refusals>): Promise<Change[]> {
    try {
      const { conflicts, locked } = await claim();
      const refused = new Set([...conflicts, ...locked]);
      this.bytes = Math.min(Math.ceil(this.bytes * 1.1), BATCH_BYTES);
      return changes.filter(({ job }) => !refused.has(job.name));
    } catch (error) {
      this.bytes = Math.max(Math.ceil(this.bytes / 4), FEWEST_BYTES);
      for (const change of changes) this.giveBack(change);
      throw error;
    }
  }

  /** A claim that failed may have landed though its answer was lost. Left at that, its run would never be made. */
  private giveBack(claimed: Change): void {
    const { parts } = this;
    let hasLanded = false;
    parts.results.submit({
      name: claimed.job.name,
      step(change) {
        hasLanded ||= showsIn(claimed, change.before);
        release(change, claimed);
      },
      settle(failure) {
        if (failure) parts.report(failure.error);
        if (hasLanded) parts.announce(claimed);
      },
    });
  }
}
