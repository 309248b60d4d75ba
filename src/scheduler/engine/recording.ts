import { RunInterruptedError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { JobRunView } from '../handler.js';
import type { Change, LimitPause } from '../model/change.js';
import { complete, keepOutput, release, suspend } from '../model/complete.js';
import { type Job, runningWith } from '../model/job.js';
import type { Ending, Execution } from './execution.js';
import type { Failure, WriteRequest } from './job-edit.js';

export interface RecorderParts {
  /** Whether the worker has been given up for lost, so that its runs may have gone to another. */
  hasLostLease(worker: string | null): boolean;
  /** The store failed for so long that a stop gave up. */
  notRecorded(execution: Execution, error: unknown): void;
  finished(execution: Execution): void;
}

/** The request that puts the end of an execution on record. */
export class Recording implements WriteRequest {
  readonly name: string;
  readonly expected: Job;
  /** What is logged after the attempt has ended is not kept. */
  private readonly output: string | undefined;
  /** Whether the store no longer had this attempt when its result came. */
  private isStale = false;

  constructor(
    private readonly parts: RecorderParts,
    private readonly execution: Execution,
    private readonly ending: Ending,
    private readonly pause: LimitPause | null,
  ) {
    this.name = execution.name;
    this.expected = execution.job;
    this.output = JobRunView.outputOf(execution.view);
  }

  step(change: Change): void {
    const { ending, execution } = this;
    const { token } = execution.run;
    this.isStale = !this.isOpenIn(change.job);
    if (this.output !== undefined) keepOutput(change, token, this.output);
    if (ending.type === 'givenBack') release(change, execution.claim);
    else if (ending.type === 'suspended') suspend(change, token, ending.until);
    else complete(change, token, ending.result, execution.endTime);
    if (this.pause) change.limitPause = this.pause;
  }

  /** While its lease holds, nothing but its own result ends an attempt. */
  hasLanded(job: Job | null): boolean {
    return !this.isStale && !this.isOpenIn(job) && !this.parts.hasLostLease(this.execution.run.worker);
  }

  settle(failure: Failure | null): void {
    const { parts, execution } = this;
    if (failure) parts.notRecorded(execution, failure.error);
    else if (this.isStale && execution.hasBegun && !execution.isGroup && parts.hasLostLease(execution.run.worker)) {
      const message = `The lease on the run ${show(execution.view.id)} was lost, so its result here is not recorded, and another process may run it again.`;
      execution.report(new RunInterruptedError(message));
    }
    parts.finished(execution);
  }

  private isOpenIn(job: Job | null): boolean {
    return job !== null && runningWith(job, this.execution.run.token) !== undefined;
  }
}
