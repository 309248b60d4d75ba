import { Emitter } from '../runs/emitter.js';
import { TASK_EVENT_NAMES, type TaskEvents } from './events.js';
import { ReadWriteLock } from './read-write-lock.js';

/** Those who listen to a task, read it or wait for it. A task with none of them never makes one of these. */
export class Observers {
  readonly events = new Emitter<TaskEvents>(TASK_EVENT_NAMES);
  private lock: ReadWriteLock | null = null;
  private waiters: (() => void)[] = [];
  private queuedStops = 0;

  /** Whether a step must wait for readers, or for the steps that are waiting for them. */
  get isLocked(): boolean {
    return this.lock !== null && !this.lock.isFree;
  }

  get hasBeenRead(): boolean {
    return this.lock !== null;
  }

  get hasQueuedStop(): boolean {
    return this.queuedStops > 0;
  }

  read<Result>(reader: () => Result | PromiseLike<Result>): Promise<Result> {
    return (this.lock ??= new ReadWriteLock()).read(reader);
  }

  /** Runs a step when the lock comes to it. */
  enqueue(step: () => void): void {
    this.lock?.enqueue(step);
  }

  /** As `enqueue`, for a shutdown, which the steps ahead of it need to know about. */
  enqueueStop(stop: () => void): void {
    this.queuedStops++;
    this.enqueue(() => {
      this.queuedStops--;
      stop();
    });
  }

  /** Runs the queued steps now, readers or not. */
  flush(): void {
    this.lock?.flush();
  }

  /** Resolves once the steps queued so far have run and `isDone` holds. */
  async until(isDone: () => boolean): Promise<void> {
    if (this.lock?.hasWriters) await new Promise<void>((resolve) => this.enqueue(resolve));
    while (!isDone()) await new Promise<void>((resolve) => this.waiters.push(resolve));
  }

  /** Tells listeners and waiters that a step is complete. */
  announce(): void {
    this.events.deliver();
    if (this.waiters.length === 0) return;
    for (const resolve of this.waiters) resolve();
    this.waiters = [];
  }
}
