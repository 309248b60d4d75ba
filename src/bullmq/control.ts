// Edits go through one queue with a global concurrency of 1, so that no two read and write a record at once.
// Every open scheduler serves it, started or not.
import type { Job, Worker } from 'bullmq';
import { uniqueId } from '../scheduler/engine/workshop.js';
import { decodeBatch } from '../scheduler/records/codec.js';
import { applyEdit, type Batch, type Edit, type EditResult, resultOf } from '../scheduler/records/edits.js';
import { sleep, systemClock } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import { Fence } from './fence.js';
import type { Link, LockTimings, Queue } from './link.js';
import { idOf, progressIn, type Records, stampOf } from './records.js';

/** A batch of edits as JSON, or the name of a job that has yet to hear of one. */
type Order = { readonly batch: string } | { readonly nudge: string };

const EDITS_AT_ONCE = 100;
const BATCHES_REMEMBERED = 8;
const NUDGE_AGAIN_AFTER = 200;
// Edits are quick, and all of them wait if the process that holds this lock dies.
const LONGEST_LOCK = 10 * SECOND;
const RETRY_AFTER = 500;
const DUE_ON_ANY_CLOCK = 60 * SECOND;
// The caller removes a result when it has read it. This is for callers that have died.
const RESULTS_KEPT_SECONDS = 600;

export class Control {
  readonly worker: Worker<Order>;
  private readonly queue: Queue<Order>;
  private readonly timings: LockTimings;

  constructor(
    private readonly link: Link,
    private readonly records: Records,
    { lockDuration, stalledInterval }: LockTimings,
  ) {
    this.timings = {
      lockDuration: Math.min(lockDuration, LONGEST_LOCK),
      stalledInterval: Math.min(stalledInterval, LONGEST_LOCK / 4),
    };
    this.queue = link.queue('control');
    this.worker = link.worker<Order>('control', 1, this.timings, (job) => this.serve(job));
  }

  async prepare(): Promise<void> {
    await this.queue.setGlobalConcurrency(1);
  }

  async edit(batch: Batch): Promise<EditResult[]> {
    const results: EditResult[] = [];
    for (let start = 0; start < batch.edits.length; start += EDITS_AT_ONCE) {
      const jobId = `edit-${uniqueId()}`;
      const part = JSON.stringify({ ...batch, edits: batch.edits.slice(start, start + EDITS_AT_ONCE) });
      try {
        await this.queue.add(
          'edit',
          { batch: part },
          { jobId, removeOnFail: true, removeOnComplete: { age: RESULTS_KEPT_SECONDS } },
        );
        results.push(...(await this.resultsOf(jobId)));
      } catch (error) {
        throw this.link.address.fault(error, 'did not confirm an edit, which may or may not take effect');
      }
    }
    return results;
  }

  /** Gives a job a turn soon. False if it is in one that began before its last edit, and so must be told again. */
  async nudge(name: string): Promise<boolean> {
    const { turns } = this.records;
    const jobId = idOf(name);
    const state = await turns.getJobState(jobId);
    if (state === 'unknown') await turns.add(name, {}, { jobId, removeOnComplete: true, removeOnFail: true });
    if (state === 'delayed')
      return this.hasten(jobId).then(
        () => true,
        () => false,
      );
    if (state !== 'active') return true;
    const [record, turn] = await Promise.all([this.records.record(name), this.records.turnData(name)]);
    return record !== null && turn?.seen === stampOf(record.spec);
  }

  /**
   * On PostgreSQL `promote` checks the state and then writes with no lock, so it can put a job that has just been
   * taken back in the queue, to run twice at once. Moving the due time is harmless in any state.
   */
  private hasten(jobId: string): Promise<void> {
    const backend = this.records.turns.getBackend();
    return this.link.address.server === 'Redis'
      ? backend.promote(jobId)
      : backend.changeDelay(jobId, -DUE_ON_ANY_CLOCK);
  }

  private async resultsOf(jobId: string): Promise<EditResult[]> {
    const deadline = systemClock.now() + 3 * LONGEST_LOCK;
    for (let pause = 2; systemClock.now() < deadline && !this.link.isClosing; pause = Math.min(pause * 1.5, 100)) {
      await sleep(pause);
      const job = await this.queue.getJob(jobId);
      if (job === undefined) break;
      if (!job.finishedOn) continue;
      await job.remove();
      const results = job.returnvalue as (EditResult | null)[];
      if (results.every((result) => result !== null)) return results;
      throw new Error('a later one overtook it');
    }
    throw new Error('no answer came in time');
  }

  /** An order that fails is tried again in its place, since BullMQ's own retry would let later ones overtake it. */
  private async serve(job: Job<Order>): Promise<unknown> {
    const { link } = this;
    const fence = new Fence(link, this.queue, job, this.timings.lockDuration, () => undefined);
    while (!fence.isLost && !link.isClosing) {
      try {
        const results = await link.call(() =>
          'batch' in job.data
            ? this.applyAll(job, decodeBatch(job.data.batch), fence)
            : this.nudgeAgain(job, job.data.nudge),
        );
        if (results !== null) return results;
        break;
      } catch (error) {
        link.report(error as Error);
        await sleep(RETRY_AFTER);
        await fence.confirm().catch(() => fence.checkAge());
      }
    }
    // The job has been delayed, or is left to be recovered as stalled.
    throw new link.bull.DelayedError();
  }

  /** Null if it must be tried later. */
  private async nudgeAgain(job: Job<Order>, name: string): Promise<[] | null> {
    if (await this.nudge(name)) return [];
    await job.moveToDelayed(systemClock.now() + Math.min(job.attemptsStarted * NUDGE_AGAIN_AFTER, SECOND), job.token);
    return null;
  }

  private async applyAll(job: Job<Order>, batch: Batch, fence: Fence): Promise<(EditResult | null)[]> {
    const isRecovered = job.attemptsStarted > 1;
    // The next order must not begin while a write of this one is still on its way.
    const outcomes = await Promise.allSettled(batch.edits.map((edit) => this.apply(edit, batch, fence, isRecovered)));
    return outcomes.map((outcome) => {
      if (outcome.status === 'rejected') throw outcome.reason;
      return outcome.value;
    });
  }

  /** Null if the order stalled, and the job has been edited since: PostgreSQL puts a stalled job at the back. */
  private async apply(edit: Edit, batch: Batch, fence: Fence, isRecovered: boolean): Promise<EditResult | null> {
    const { records } = this;
    const { name, change } = edit;
    const [record, turn] = await Promise.all([
      records.record(name),
      change.type === 'request' ? records.turnData(name) : null,
    ]);
    const done = record?.edits.find(([id]) => id === batch.id);
    if (record && !done && isRecovered && record.spec.changedAt > batch.time) return null;
    const spec =
      record && done
        ? record.spec
        : applyEdit(record && { spec: record.spec, progress: turn && progressIn(turn) }, edit, batch);
    if (typeof spec === 'string') return spec;
    if (spec !== record?.spec) {
      const edits = record?.edits.slice(1 - BATCHES_REMEMBERED) ?? [];
      await (spec === null
        ? records.delete(fence, name)
        : records.write(fence, spec, [...edits, [batch.id, spec.version]], record === null));
    }
    // A removed job needs a turn too, in which it finds that out and ends.
    if ((spec ?? record?.spec)?.declared.kind !== 'member' && !(await this.nudge(name))) {
      const options = {
        jobId: `nudge-${idOf(name)}`,
        delay: NUDGE_AGAIN_AFTER,
        removeOnComplete: true,
        removeOnFail: true,
      };
      await this.queue.add('nudge', { nudge: name }, options);
    }
    return done?.[1] ?? resultOf(spec);
  }
}
