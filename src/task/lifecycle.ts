import { TaskDisposedError } from '../errors/errors.js';
import { Alarm } from '../time/alarm.js';
import { Emitter } from '../runs/emitter.js';
import { TASK_EVENT_NAMES, type TaskEvents } from './events.js';
import type { Settings } from './options.js';
import { ReadWriteLock } from './read-write-lock.js';
import type { Run } from '../runs/run.js';
import { type TaskState, type Transitions, transitionsFrom } from './state.js';

/** A method and its argument are passed apart, since closures made for each run would double its garbage. */
type Step<Target, Argument> = (this: Target, argument: Argument) => unknown;

/** A task's state, the lock that guards it and the events that announce it. Each part is made on first use. */
export abstract class Lifecycle extends Alarm<Settings> {
  state: TaskState = 'Ready';
  protected lock: ReadWriteLock | null = null;
  protected emitter: Emitter<TaskEvents> | null = null;
  private waiters: (() => void)[] | null = null;
  private queuedStops = 0;

  protected abstract stop(): void;

  /** A step threw, which only asking a policy can make it do. */
  protected abstract policyFailed(fault: unknown): void;

  get events(): Emitter<TaskEvents> {
    return (this.emitter ??= new Emitter<TaskEvents>(TASK_EVENT_NAMES));
  }

  /** Whether a shutdown has been called for and is waiting for the lock. */
  get isStopping(): boolean {
    return this.queuedStops > 0;
  }

  /** Whether a step would run at once. Nothing waits for the readers of a disposed task. */
  protected get isUnlocked(): boolean {
    return this.lock === null || this.lock.isFree || this.state === 'Disposed';
  }

  read<Result>(reader: () => Result | PromiseLike<Result>): Promise<Result> {
    return (this.lock ??= new ReadWriteLock()).read(reader);
  }

  /** Runs a step under the write lock, at once if that is free, and then tells listeners what it did. */
  write<Target, Argument>(target: Target, step: Step<Target, Argument>, argument: Argument): void {
    if (this.isUnlocked) this.perform(target, step, argument);
    else this.defer(target, step, argument);
  }

  /** As `write`, but a step that runs at once throws to the caller. */
  command<Argument>(name: string, step: Step<this, Argument>, argument: Argument): void {
    if (this.state === 'Disposed') {
      throw new TaskDisposedError(
        `${name}() was called on a task that was disposed: by dispose(), its signal, maxCount or the end of its policy. Make a new Task.`,
      );
    }
    if (!this.isUnlocked) {
      this.defer(this, step, argument);
      return;
    }
    step.call(this, argument);
    this.announce();
  }

  shutdown(): void {
    this.queuedStops++;
    this.write(this, this.applyShutdown, null);
  }

  /** Resolves once the steps queued so far have run and `isDone` holds. */
  async until(isDone: () => boolean): Promise<void> {
    if (this.lock?.hasWriters) await new Promise((resolve) => this.write(null, resolve, null));
    while (!isDone()) await new Promise<void>((resolve) => (this.waiters ??= []).push(resolve));
  }

  report(error: unknown, run: Run | null): void {
    if (this.emitter?.queue('error', error, run)) return;
    console.error(`tickwright: a task's ${run ? 'run' : 'policy'} failed:`, error);
  }

  protected get on(): Transitions {
    return transitionsFrom(this.state);
  }

  protected move(to: TaskState | null): void {
    if (to === null) return;
    const from = this.state;
    this.state = to;
    this.emitter?.queue('state', to, from);
  }

  protected announce(): void {
    this.emitter?.deliver();
    if (this.waiters === null) return;
    for (const resolve of this.waiters) resolve();
    this.waiters = null;
  }

  private applyShutdown(): void {
    this.queuedStops--;
    this.stop();
  }

  private perform<Target, Argument>(target: Target, step: Step<Target, Argument>, argument: Argument): void {
    try {
      step.call(target, argument);
    } catch (fault) {
      this.policyFailed(fault);
    }
    this.announce();
  }

  private defer<Target, Argument>(target: Target, step: Step<Target, Argument>, argument: Argument): void {
    this.lock?.enqueue(() => this.perform(target, step, argument));
  }
}
