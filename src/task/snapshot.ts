import type { Policy } from '../policies/interfaces.js';
import type { TaskState } from './state.js';

/** A task as it stood at one moment. The members mean what they do on `Task`. */
export interface TaskSnapshot<Properties = Record<string, unknown>> {
  readonly state: TaskState;
  readonly policy: Policy;
  readonly maxCount: number;
  readonly triggerCount: number;
  readonly currentPolicyTriggerCount: number;
  readonly nextTriggerTime: Date | null;
  readonly lastTriggerTime: Date | null;
  readonly lastSuccessTime: Date | null;
  readonly lastEndTime: Date | null;
  readonly lastError: unknown;
  readonly properties: Readonly<Partial<Properties>>;
}

export function snapshotOf<Properties>(task: TaskSnapshot<Properties>): TaskSnapshot<Properties> {
  return Object.freeze({
    state: task.state,
    policy: task.policy,
    maxCount: task.maxCount,
    triggerCount: task.triggerCount,
    currentPolicyTriggerCount: task.currentPolicyTriggerCount,
    nextTriggerTime: task.nextTriggerTime,
    lastTriggerTime: task.lastTriggerTime,
    lastSuccessTime: task.lastSuccessTime,
    lastEndTime: task.lastEndTime,
    lastError: task.lastError,
    properties: task.properties,
  });
}
