import { Alarm } from './alarm.js';
import { Emitter } from './emitter.js';
import { TASK_EVENT_NAMES, type TaskEvents } from './events.js';
import type { Settings } from './options.js';
import { ReadWriteLock } from './read-write-lock.js';
import type { Run } from './run.js';
import { type TaskState, TRANSITIONS, type Trigger } from './state.js';

/** A task's state, the lock that guards it and the events that announce it. Each part is made on first use. */
export abstract class Lifecycle extends Alarm<Settings> {
  state: TaskState = 'Ready';
  protected lock: ReadWriteLock | null = null;
  protected emitter: Emitter<TaskEvents> | null = null;
  private waiters: (() => void)[] | null = null;

  get events(): Emitter<TaskEvents> {
    return (this.emitter ??= new Emitter<TaskEvents>(TASK_EVENT_NAMES));
  }

  /** Whether a step would run at once. Nothing waits for the readers of a disposed task. */
  protected get isUnlocked(): boolean {
    return this.lock === null || this.lock.isFree || this.state === 'Disposed';
  }

  read<Result>(reader: () => Result | PromiseLike<Result>): Promise<Result> {
    return (this.lock ??= new ReadWriteLock()).read(reader);
  }

  /** Runs a step under the write lock, at once if that is free, and then tells listeners what it did. */
  write(step: () => void): void {
    if (this.isUnlocked) {
      step();
      this.announce();
      return;
    }
    this.lock?.enqueue(() => {
      step();
      this.announce();
    });
  }

  /** Resolves once the steps queued so far have run and `isDone` holds. */
  async until(isDone: () => boolean): Promise<void> {
    if (this.lock?.hasWriters) await new Promise<void>((resolve) => this.write(resolve));
    while (!isDone()) await new Promise<void>((resolve) => (this.waiters ??= []).push(resolve));
  }

  protected move(trigger: Trigger): void {
    const from = this.state;
    const to = TRANSITIONS[from][trigger];
    if (to === undefined) return;
    this.state = to;
    this.emitter?.queue('state', to, from);
  }

  protected report(error: unknown, run: Run | null): void {
    if (this.emitter?.queue('error', error, run)) return;
    console.error(`tickwright: a task's ${run ? 'run' : 'policy'} failed:`, error);
  }

  protected announce(): void {
    this.emitter?.deliver();
    if (this.waiters === null) return;
    for (const resolve of this.waiters) resolve();
    this.waiters = null;
  }
}
