import { checkFunction, checkName } from '../errors/checks.js';
import { checkPolicy } from '../policies/ask.js';
import type { Policy } from '../policies/interfaces.js';
import { toDate } from '../time/instant.js';
import { disposeOnAbort } from '../runs/abort-link.js';
import { checkOverlapFits } from '../runs/overlap.js';
import * as symbols from '../runtime/dispose.js';
import type { TaskEvents } from './events.js';
import { TaskMachine } from './machine.js';
import { readSettings, type TaskOptions } from './options.js';
import type { Run } from '../runs/run.js';
import { snapshotOf, type TaskSnapshot } from './snapshot.js';
import type { TaskState } from './state.js';

/** What a task runs. It may be async. A throw or rejection fails the attempt, and never the process. */
export type TaskCallback<Properties extends object = Record<string, unknown>, Data = unknown> = (
  task: Task<Properties, Data>,
  run: Run<Data>,
) => unknown;

const finishes = new WeakMap<object, Promise<void>>();

/**
 * Runs a callback when a policy says so, on one re-armed timer. A run starts only when the one before has ended.
 *
 * @typeParam Properties - The types of its named properties.
 * @typeParam Data - The type of `run.data`.
 */
export class Task<Properties extends object = Record<string, unknown>, Data = unknown> {
  readonly #machine: TaskMachine<Task<Properties, Data>>;
  #properties: Map<string, unknown> | null = null;

  /** @param options - Options, or `maxCount` alone. */
  constructor(
    callback: TaskCallback<Properties, Data>,
    policy: Policy,
    options?: number | TaskOptions<NoInfer<Properties>, Data>,
  ) {
    checkFunction('The callback', callback);
    checkPolicy('The policy', policy);
    const settings = readSettings(options);
    checkOverlapFits(settings.rules.overlap, policy);
    this.#machine = new TaskMachine<Task<Properties, Data>>(
      this,
      callback as (task: Task<Properties, Data>, run: Run) => unknown,
      policy,
      settings,
    );
    if (typeof options === 'object' && options.properties) {
      for (const [name, value] of Object.entries(options.properties)) this.set(name as never, value as never);
    }
    if (settings.signal) disposeOnAbort(settings.signal, this.#machine);
  }

  get state(): TaskState {
    return this.#machine.state;
  }

  /** The policy in force. One given to `change` during a run shows here when the run ends. */
  get policy(): Policy {
    return this.#machine.policy;
  }

  /** `Infinity` if there is no limit. */
  get maxCount(): number {
    return this.#machine.settings.rules.maxCount;
  }

  /** The runs so far, the current one included. */
  get triggerCount(): number {
    return this.#machine.position.triggerCount;
  }

  /** The runs since the policy last changed, the current one included. */
  get currentPolicyTriggerCount(): number {
    return this.#machine.position.policyTriggerCount;
  }

  /** The slot being waited for. Null during a run, and until an async policy answers. */
  get nextTriggerTime(): Date | null {
    return toDate(this.#machine.position.next);
  }

  /** When the last run began. */
  get lastTriggerTime(): Date | null {
    return toDate(this.#machine.position.lastTriggerTime);
  }

  /** When the last successful run ended. */
  get lastSuccessTime(): Date | null {
    return toDate(this.#machine.position.lastSuccessTime);
  }

  /** When the last run ended, well or badly. */
  get lastEndTime(): Date | null {
    return toDate(this.#machine.position.lastEndTime);
  }

  /** The last value thrown, kept after a success. Null if there has been none. */
  get lastError(): unknown {
    return this.#machine.position.lastError;
  }

  /** A copy of the named properties. */
  get properties(): Readonly<Partial<Properties>> {
    return Object.freeze(Object.fromEntries(this.#properties ?? [])) as Readonly<Partial<Properties>>;
  }

  /** Resolves once the task is disposed and its last run has ended. Do not await it in the callback or in `read`. */
  get finished(): Promise<void> {
    const machine = this.#machine;
    const finished =
      finishes.get(this) ?? machine.observe().until(() => machine.state === 'Disposed' && machine.run === null);
    finishes.set(this, finished);
    return finished;
  }

  /** Starts waiting for slots. Throws if the task is disposed, or its policy is at fault or has no time at all. */
  startup(): this {
    this.#machine.startup();
    return this;
  }

  /** Goes back to Ready. A run in flight finishes, without further retries. */
  shutdown(): this {
    this.#machine.shutdown();
    return this;
  }

  /** Follows another policy from now or, during a run, from its end. Throws as `startup` does. */
  change(policy: Policy): this {
    checkPolicy('The policy', policy);
    checkOverlapFits(this.#machine.settings.rules.overlap, policy);
    this.#machine.change(policy);
    return this;
  }

  /** Ends the task for good, and aborts `run.signal`. */
  dispose(): void {
    this.#machine.dispose();
  }

  /** Waits for the run in flight and for queued commands. Do not await it in the callback or in `read`. */
  idle(): Promise<void> {
    const machine = this.#machine;
    const { run } = machine;
    return machine.observe().until(() => run === null || machine.run !== run);
  }

  /** Holds the task still while `reader` runs: no run starts and no state or count changes. Reads do not nest. */
  read<Result>(reader: (snapshot: TaskSnapshot<Properties>) => Result | PromiseLike<Result>): Promise<Result> {
    checkFunction('The reader', reader);
    return this.#machine.observe().read(() => reader(snapshotOf(this)));
  }

  /** Adds a listener, and returns a function that removes it. */
  on<Name extends keyof TaskEvents>(event: Name, listener: (...args: TaskEvents<Data>[Name]) => unknown): () => void {
    return this.#machine.observe().events.on(event, listener as (...args: TaskEvents[Name]) => unknown);
  }

  get<Name extends keyof Properties & string>(name: Name): Properties[Name] | undefined {
    checkName('A property name', name);
    return this.#properties?.get(name) as Properties[Name] | undefined;
  }

  set<Name extends keyof Properties & string>(name: Name, value: Properties[Name]): this {
    checkName('A property name', name);
    (this.#properties ??= new Map()).set(name, value);
    return this;
  }

  has(name: keyof Properties & string): boolean {
    checkName('A property name', name);
    return this.#properties?.has(name) ?? false;
  }

  /** Whether there was such a property. */
  delete(name: keyof Properties & string): boolean {
    checkName('A property name', name);
    return this.#properties?.delete(name) ?? false;
  }

  [symbols.dispose](): void {
    this.dispose();
  }

  /** Disposes the task and waits for its last run to end. */
  [symbols.asyncDispose](): Promise<void> {
    this.dispose();
    return this.finished;
  }
}
