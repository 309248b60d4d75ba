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

/** `rejoin` is a start while an earlier run is still going. */
export type Trigger = 'start' | 'rejoin' | 'due' | 'runEnded' | 'stop' | 'dispose';

/** A trigger that a state does not list leaves it as it is. */
export const TRANSITIONS: Record<TaskState, Partial<Record<Trigger, TaskState>>> = {
  Ready: { start: 'Scheduling', rejoin: 'Executing', dispose: 'Disposed' },
  Scheduling: { due: 'Executing', stop: 'Ready', dispose: 'Disposed' },
  Executing: { runEnded: 'Scheduling', stop: 'Ready', dispose: 'Disposed' },
  Disposed: {},
};
