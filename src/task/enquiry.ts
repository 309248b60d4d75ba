import type { Answer } from '../policies/ask.js';
import { MINUTE } from '../time/units.js';
import type { Lifecycle } from './lifecycle.js';

export const ASK_AGAIN_AFTER = MINUTE;

export interface EnquiryHost extends Lifecycle {
  /** The question whose answer is still wanted. */
  readonly enquiry: Enquiry | null;
  answered(enquiry: Enquiry, slot: Answer): void;
}

/** A question to an async policy. Its faults may pass, so after one the task's alarm is set for asking again. */
export class Enquiry {
  isOpen = true;

  constructor(
    private readonly host: EnquiryHost,
    answer: Promise<Answer>,
    /** The `lastTime` that the policy was given. */
    readonly since: number,
    /** Whether "no time" would mean no time at all. */
    readonly isFirst: boolean,
  ) {
    answer.then(
      (slot) => host.write(this, this.accept, slot),
      (fault: unknown) => host.write(this, this.postpone, fault),
    );
  }

  private accept(slot: Answer): void {
    if (this.host.enquiry === this) this.host.answered(this, slot);
  }

  private postpone(fault: unknown): void {
    if (this.host.enquiry !== this) return;
    this.isOpen = false;
    this.host.report(fault, null);
    this.host.arm(this.host.settings.clock.now() + ASK_AGAIN_AFTER);
  }
}
