export const TaskState = {
  /** Not started, or shut down. */
  Ready: 'Ready',
  /** Waiting for a slot. */
  Scheduling: 'Scheduling',
  /** Running its callback, or waiting to retry it. */
  Executing: 'Executing',
  /** Ended for good. */
  Disposed: 'Disposed',
} as const;

export type TaskState = (typeof TaskState)[keyof typeof TaskState];

/** Where each trigger leads from one state. Null leaves the state as it is. */
export interface Transitions {
  readonly start: TaskState | null;
  /** A start while an earlier run is still going. */
  readonly rejoin: TaskState | null;
  readonly due: TaskState | null;
  readonly runEnded: TaskState | null;
  readonly stop: TaskState | null;
  readonly dispose: TaskState | null;
}

// Rows of one shape, chosen by comparison, keep a transition to a couple of plain loads.
const NONE: Transitions = { start: null, rejoin: null, due: null, runEnded: null, stop: null, dispose: null };
const TABLE: Record<TaskState, Transitions> = {
  Ready: { ...NONE, start: 'Scheduling', rejoin: 'Executing', dispose: 'Disposed' },
  Scheduling: { ...NONE, due: 'Executing', stop: 'Ready', dispose: 'Disposed' },
  Executing: { ...NONE, runEnded: 'Scheduling', stop: 'Ready', dispose: 'Disposed' },
  Disposed: NONE,
};

export function transitionsFrom(state: TaskState): Transitions {
  if (state === 'Scheduling') return TABLE.Scheduling;
  return state === 'Executing' ? TABLE.Executing : TABLE[state];
}
