// The job `store` in the BullMQ queue `NAME.records` is where every release looks for the format.
export const MARKER_QUEUE = 'records';
export const MARKER_ID = 'store';

export interface Marker {
  readonly format: number;
  readonly id: string;
  /** Whether a migration has still to delete data that is in BullMQ's queues. */
  readonly isMigrating?: true;
}
