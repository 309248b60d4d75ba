import { addTo } from '../../time/maps.js';
import { SECOND } from '../../time/units.js';
import type { Change, Process } from '../model/change.js';
import type { Timing } from '../model/turns.js';
import { toWrite, type Write } from '../model/write.js';
import type { Registry } from '../registry.js';
import { type Commit, commitOf, NONE_REFUSED, type Refusals } from '../store/commit.js';
import type { LimitRecord } from '../store/limit-store.js';
import { BATCH_SIZE, type Store } from '../store/store.js';
import type { ClaimCommits } from './claim-commits.js';
import type { Tick } from './dispatcher.js';
import { LimitPass, LOCKED_FOR, type PassContext, type PassResult } from './limit-pass.js';

/** If this worker dies or stalls with a line in hand, the line falls due again after this. */
const CLAIM_LINE_FOR = 5 * SECOND;
/** Runs under a fast rate are started at least this far ahead, so that each commit takes several. */
const SHORTEST_BATCH = 25;
const LONGEST_LOOK_AHEAD = SECOND;
// A slow commit is remembered for several more, since the next may be slow too.
const COMMIT_TIME_DECAY = 0.8;

export interface LimiterParts {
  readonly store: Pick<Store, 'clock' | 'claimLines' | 'readLines' | 'commit'>;
  readonly registry: Pick<Registry, 'queues'>;
  readonly process: Process;
  readonly commits: ClaimCommits;
  workerCount(): number;
}

/** Claims the lines that are due, and starts the runs whose turn it is. */
export class Limiter {
  private commitTime = 0;
  /** For each job in line that was lately found locked, until when it is skipped. */
  private readonly lockedUntil = new Map<string, number>();

  constructor(private readonly parts: LimiterParts) {}

  claim(tick: Tick): Promise<Change[]> | null {
    const quotas = tick.statuses
      .filter(({ lines }) => lines.due > 0)
      .map(({ queue }) => ({ queue, count: Math.min(tick.admitted.get(queue) ?? 0, tick.places.free(queue)) }))
      .filter(({ count }) => count > 0);
    if (quotas.length === 0) return null;
    const changes: Change[] = [];
    return this.parts.commits.settle(changes, () => this.serve(quotas, tick, changes));
  }

  /** Has every line of this process's handlers looked at, since what it was last judged by may have changed. */
  async wakeAll(): Promise<void> {
    const wakes = this.parts.registry.queues.map((queue) => ({ queue }));
    if (wakes.length > 0) await this.parts.store.commit(commitOf([], { wakes }));
  }

  private async serve(quotas: { queue: string; count: number }[], tick: Tick, changes: Change[]): Promise<Refusals> {
    const { store, commits } = this.parts;
    const limits = await store.claimLines(quotas, Math.ceil(this.now()) + CLAIM_LINE_FOR);
    const claimed = claimedByQueue(limits);
    for (const { queue } of quotas) tick.foundWork.set(queue, claimed.has(queue) || tick.foundWork.get(queue) === true);
    if (limits.length === 0) return NONE_REFUSED;

    const skip = this.skippedNow();
    const context = this.contextFor(tick, skip.length > 0);
    const shareOf = ({ lines }: LimitRecord): number =>
      lines
        .filter(({ isClaimed }) => isClaimed)
        .reduce((sum, { queue }) => sum + (tick.admitted.get(queue) ?? 0) / (claimed.get(queue) ?? 1), 0);
    const timingBefore = this.timing(context);
    const passes = limits.map((limit) => new LimitPass(limit, Math.ceil(shareOf(limit)), timingBefore, context));
    const queries = passes.flatMap((pass) => pass.queries);
    const fronts = queries.length === 0 ? [] : await store.readLines(queries, skip, commits.bytes);

    const timing = this.timing(context);
    const results = passes.map((pass) => {
      const own = fronts.splice(0, pass.queries.length);
      // The bound on bytes may have cut the answers short.
      const isRead = own.length > 0 || pass.queries.length === 0;
      const result = isRead && changes.length < BATCH_SIZE / 2 ? pass.finish(own, timing) : pass.postpone(timing.now);
      changes.push(...result.changes);
      return result;
    });
    const refusals = await store.commit(commitFor(results));
    this.commitTime = Math.max(this.now() - timing.now, this.commitTime * COMMIT_TIME_DECAY);
    await this.undoRefusedStarts(refusals, results, limits);
    return refusals;
  }

  /** A line with a start that was refused is looked at again. If that start was its last, a rate gets the turn back. */
  private async undoRefusedStarts(refusals: Refusals, results: PassResult[], limits: LimitRecord[]): Promise<void> {
    const refused = new Set([...refusals.conflicts, ...refusals.locked]);
    if (refused.size === 0) return;
    for (const name of refusals.locked) this.lockedUntil.set(name, this.now() + LOCKED_FOR);
    const wakes = limits
      .filter((_, index) => results[index]?.changes.some(({ job }) => refused.has(job.name)))
      .map(({ key }) => ({ key }));
    const turnsGivenBack = results
      .flatMap(({ changes }) => changes)
      .flatMap(({ job, undoesTurn }) => (undoesTurn && refused.has(job.name) ? undoesTurn : []));
    // The runs that did start must be begun even if this fails, and the line is looked at again within a minute anyway.
    await this.parts.store.commit(commitOf([], { wakes, limits: turnsGivenBack })).catch(() => undefined);
  }

  private skippedNow(): string[] {
    for (const [name, until] of this.lockedUntil) if (until <= this.now()) this.lockedUntil.delete(name);
    return [...this.lockedUntil.keys()];
  }

  private contextFor({ places, startedAt, duration }: Tick, isSkipping: boolean): PassContext {
    const { process, registry } = this.parts;
    return {
      process,
      places,
      queues: new Set(registry.queues),
      startedAt,
      lookAhead: Math.min(duration, LONGEST_LOOK_AHEAD) + this.commitTime,
      hasOtherWorkers: this.parts.workerCount() > 1,
      isSkipping,
    };
  }

  private timing({ lookAhead }: PassContext): Timing {
    const now = this.now();
    return { now, earliest: now + this.commitTime, latest: now + lookAhead + SHORTEST_BATCH };
  }

  private now(): number {
    return this.parts.store.clock.now();
  }
}

/** How many lines of each queue have been claimed. */
function claimedByQueue(limits: readonly LimitRecord[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { lines } of limits) for (const { queue, isClaimed } of lines) if (isClaimed) addTo(counts, queue, 1);
  return counts;
}

function commitFor(results: readonly PassResult[]): Commit {
  const writes = results.flatMap(({ changes }) => changes.map((change) => toWrite(change) as Write));
  return commitOf(writes, {
    limits: results.flatMap(({ limit }) => limit ?? []),
    lines: results.flatMap(({ lines }) => lines),
    wakes: results.flatMap(({ wake }) => wake ?? []),
  });
}
