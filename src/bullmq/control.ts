// Edits go through one queue with a global concurrency of 1, so that no two read and write a record at once.
// Every open scheduler serves it, started or not.
import type { Job, Worker } from 'bullmq';
import { StorageError } from '../errors/errors.js';
import { uniqueId } from '../scheduler/engine/workshop.js';
import { decodeBatch } from '../scheduler/records/codec.js';
import { applyEdit, type Batch, type Edit, type EditResult, resultOf } from '../scheduler/records/edits.js';
import { sleep, systemClock } from '../time/clock.js';
import { SECOND } from '../time/units.js';
import { Fence } from './fence.js';
import type { Link, LockTimings, Queue } from './link.js';
import { idOf, progressIn, type Records, stampOf } from './records.js';

/** A batch of edits as JSON, or the names of jobs that have yet to hear of theirs. */
type Order = { readonly batch: string } | { readonly nudge: readonly string[] };

const EDITS_AT_ONCE = 100;
const BATCHES_REMEMBERED = 8;
const NUDGE_AGAIN_AFTER = 250;
// Edits are quick, and all of them wait if the process that holds this lock dies.
const LONGEST_LOCK = 10 * SECOND;
const RETRYING = { attempts: 100, backoff: 500, removeOnFail: true };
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
    this.worker = link.worker<Order>('control', 1, this.timings, (job) => link.call(() => this.serve(job)));
  }

  async prepare(): Promise<void> {
    await this.queue.setGlobalConcurrency(1);
  }

  async edit(batch: Batch): Promise<EditResult[]> {
    const results: EditResult[] = [];
    for (let start = 0; start < batch.edits.length; start += EDITS_AT_ONCE) {
      const jobId = `edit-${uniqueId()}`;
      const part = JSON.stringify({ ...batch, edits: batch.edits.slice(start, start + EDITS_AT_ONCE) });
      await this.queue.add(
        'edit',
        { batch: part },
        { ...RETRYING, jobId, removeOnComplete: { age: RESULTS_KEPT_SECONDS } },
      );
      results.push(...(await this.resultsOf(jobId)));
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
      return turns
        .getBackend()
        .promote(jobId)
        .then(
          () => true,
          () => false,
        );
    if (state !== 'active') return true;
    const [record, turn] = await Promise.all([this.records.record(name), this.records.turnData(name)]);
    return record !== null && turn?.seen === stampOf(record.spec);
  }

  private async resultsOf(jobId: string): Promise<EditResult[]> {
    const deadline = systemClock.now() + 3 * LONGEST_LOCK;
    for (let pause = 2; systemClock.now() < deadline && !this.link.isClosing; pause = Math.min(pause * 1.5, 100)) {
      await sleep(pause);
      const job = await this.queue.getJob(jobId);
      if (job === undefined) break;
      if (!job.finishedOn) continue;
      await job.remove();
      return job.returnvalue as EditResult[];
    }
    throw new StorageError(`${this.link.address.label} did not confirm an edit. It may yet be applied.`);
  }

  private async serve(job: Job<Order>): Promise<EditResult[]> {
    const fence = new Fence(this.link, this.queue, job, this.timings.lockDuration, () => undefined);
    const toNudge = 'nudge' in job.data ? [...job.data.nudge] : [];
    const batch = 'batch' in job.data ? decodeBatch(job.data.batch) : null;
    // The next order must not begin while a write of this one is still on its way.
    const outcomes = await Promise.allSettled(
      batch?.edits.map((edit) => this.apply(edit, batch, fence, toNudge)) ?? [],
    );
    const results = outcomes.map((outcome) => {
      if (outcome.status === 'rejected') throw outcome.reason;
      return outcome.value;
    });
    const told = await Promise.all(toNudge.map((name) => this.nudge(name)));
    const nudge = toNudge.filter((_, index) => !told[index]);
    if (nudge.length > 0)
      await this.queue.add('nudge', { nudge }, { ...RETRYING, delay: NUDGE_AGAIN_AFTER, removeOnComplete: true });
    return results;
  }

  private async apply(edit: Edit, batch: Batch, fence: Fence, toNudge: string[]): Promise<EditResult> {
    const { records } = this;
    const { name, change } = edit;
    const [record, turn] = await Promise.all([
      records.record(name),
      change.type === 'request' ? records.turnData(name) : null,
    ]);
    const done = record?.edits.find(([id]) => id === batch.id);
    const spec =
      record && done
        ? record.spec
        : applyEdit(record && { spec: record.spec, progress: turn && progressIn(turn) }, edit, batch);
    if (typeof spec === 'string') return spec;
    if (spec !== record?.spec) {
      await fence.pass();
      const edits = record?.edits.slice(1 - BATCHES_REMEMBERED) ?? [];
      await (spec === null
        ? records.delete(name)
        : records.write(spec, [...edits, [batch.id, spec.version]], record === null));
    }
    // A removed job needs a turn too, in which it finds that out and ends.
    if ((spec ?? record?.spec)?.declared.kind !== 'member') toNudge.push(name);
    return done?.[1] ?? resultOf(spec);
  }
}
