/** What a task knows of its last run when it asks for the next time. */
export interface TriggerContext {
  /** The slot of the last run, or null before the first. */
  readonly lastSlot: Date | null;
  /** This policy's last slot, whether it ran or was dropped, or null. The answer must come after it. */
  readonly previousSlot: Date | null;
  /** What the last run threw, or null if it succeeded. */
  readonly lastError: unknown;
  /** How many runs in a row have failed. */
  readonly consecutiveFailures: number;
}

/** Says when a task runs. */
export interface ITriggerPolicy {
  /** True if the times are waits from `lastTime`, which keep their length when the clock is set back. */
  readonly relative?: boolean;
  /**
   * The next trigger time, or null when there is none.
   *
   * @param triggerCount - The runs so far under this policy.
   * @param lastTime - When the task started, changed policy, ended a run or dropped a slot.
   */
  calcNextTime(triggerCount: number, lastTime: Date, context?: TriggerContext): Date | null;
  /** For `describe`: the policy in English, starting in lower case. */
  describe?(): string;
}

/** A policy that looks its answer up. After a fault it is asked again in 60 seconds. */
export interface IAsyncTriggerPolicy {
  readonly relative?: boolean;
  calcNextTime(triggerCount: number, lastTime: Date, context?: TriggerContext): PromiseLike<Date | null>;
  describe?(): string;
}

/** A fixed set of instants, whatever has run so far. */
export interface ISchedule extends ITriggerPolicy {
  /** The zone that wrappers such as `businessDays` take by default. */
  readonly timeZone?: string;
  /** The first instant strictly after `time`, in epoch milliseconds, or null. */
  nextAfter(time: number): number | null;
}

/** Anything that a task can follow. */
export type Policy = ITriggerPolicy | ISchedule | IAsyncTriggerPolicy;
