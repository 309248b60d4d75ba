// The edits of one management call, made in the application's transaction if the call was given one.
import { InvalidArgumentError } from '../errors/errors.js';
import { show } from '../errors/show.js';
import type { BulkEdit } from './bulk.js';
import type { Engine } from './engine/assemble.js';
import type { Change } from './model/change.js';
import { dropMember, remove } from './model/declare.js';
import { cancel, hasWorkToCancel, openWaitingSlot, setPaused } from './model/edits.js';
import { exists } from './model/job.js';
import { checkJobName } from './model/names.js';
import { retry, retrySlot, retryWaitingRuns, slotToRetry } from './model/retry-slot.js';
import { reconsiderMembers } from './model/revise.js';
import type { Definition } from './model/spec.js';
import { type Subject, withGroups } from './queries/job-info.js';
import type { Registrar } from './registrar.js';
import { notFound } from './registry.js';
import type { Store, Transaction } from './store/store.js';
import { seenFrom } from './transactions.js';

export type EditorParts = Pick<Engine, 'store' | 'registry' | 'declarer' | 'connection' | 'edits' | 'lifecycle'>;

/** A step that says whether it has changed the job. */
type Step = (change: Change) => boolean;

export class Editor {
  readonly store: Pick<Store, 'names' | 'read' | 'history'>;
  private checking: Promise<void> | undefined;

  constructor(
    private readonly parts: EditorParts,
    private readonly registrar: Pick<Registrar, 'forget'>,
    readonly transaction?: Transaction,
  ) {
    this.store = seenFrom(parts.store, transaction);
  }

  /** Waits until the store has every job added so far, and has checked the transaction. */
  ready(): Promise<void> | null {
    const { store, connection } = this.parts;
    this.checking ??= this.transaction && store.checkTransaction?.(this.transaction);
    return this.checking?.then(() => connection.flush() ?? undefined) ?? connection.flush();
  }

  async find(name: string): Promise<Subject | null> {
    checkJobName('The name', name);
    await this.ready();
    return (await withGroups(this.store, await this.store.read([name])))[0] ?? null;
  }

  async require(name: string): Promise<Subject> {
    const subject = await this.find(name);
    if (subject === null) throw notFound(name);
    return subject;
  }

  async edit<Result>(name: string, step: (change: Change) => Result): Promise<Result> {
    checkJobName('The name', name);
    await this.ready();
    return this.apply(name, (change) => {
      if (!exists(change.job)) throw notFound(name);
      return step(change);
    });
  }

  /** A group that is waiting on a member must hear of a change to that member. */
  async editAndTellGroup<Result>(name: string, step: (change: Change) => Result): Promise<Result> {
    const { result, group } = await this.edit(name, (change) => ({
      result: step(change),
      group: change.job.spec.declared.group,
    }));
    if (group !== null) await this.apply(group, reconsiderMembers);
    return result;
  }

  async hasLiveWorker(): Promise<boolean> {
    return (await this.parts.store.roster(this.transaction)).alive.length > 0;
  }

  async cancel(name: string): Promise<boolean> {
    const { group } = (await this.require(name)).job.spec.declared;
    // A member's requests are its group's. They go first, or the next would start as soon as the run had ended.
    const hadRequests = group !== null && (await this.apply(group, cancelling(false, name)));
    return (await this.editAndTellGroup(name, cancelling(await this.hasLiveWorker()))) || hadRequests;
  }

  async retry(name: string): Promise<boolean> {
    const { job, timedBy } = await this.require(name);
    if (timedBy === job) return this.edit(name, retry);
    if (await this.editAndTellGroup(name, retryWaitingRuns)) return true;
    const failedSlot = slotToRetry(job);
    return failedSlot !== null && this.edit(timedBy.name, (group) => retrySlot(group, failedSlot, name));
  }

  /** Gives how many jobs it has removed, a group's members among them. */
  async remove(names: readonly string[], isMeant: Step = () => true, isWithGroup = false): Promise<number> {
    const { registry, declarer, connection, edits } = this.parts;
    const { transaction } = this;
    const registered = names.map((name) => registry.jobs.get(name));
    const removed: (Definition | undefined)[] = [];
    await this.ready();
    const step = (change: Change, index: number): void => {
      removed[index] = undefined;
      if (!exists(change.job) || !isMeant(change)) return;
      // This process would drop the job's code, and could not know to take it back after a rollback.
      if (transaction && registered[index])
        throw new InvalidArgumentError(
          `${show(change.job.name)} was added by this process's code, so it cannot be removed in a transaction.`,
        );
      removed[index] = change.job.spec.declared;
      remove(change);
    };
    await edits.applyAll(names, step, { transaction });

    let count = 0;
    for (const [index, name] of names.entries()) {
      const declared = removed[index];
      if (declared === undefined) continue;
      const replacement = registry.jobs.get(name);
      // A job that was added under this name after the call stays.
      if (replacement && replacement !== registered[index]) declarer.declare(replacement);
      else this.registrar.forget(name);
      count++;
      if (declared.group !== null && !isWithGroup) await this.apply(declared.group, (group) => dropMember(group, name));
      const isItsMember: Step = ({ job }) => job.spec.declared.group === name;
      if (declared.kind === 'group') count += await this.remove(declared.members, isItsMember, true);
    }
    await connection.flush();
    return count;
  }

  pausingMany(paused: boolean): BulkEdit {
    const step: Step = (change) => setPaused(change, paused);
    return this.inBulk(step, (name) => this.editAndTellGroup(name, step));
  }

  async cancellingMany(): Promise<BulkEdit> {
    return this.inBulk(cancelling(await this.hasLiveWorker()), (name) => this.cancel(name));
  }

  retryingMany(): BulkEdit {
    return this.inBulk(retry, (name) => this.retry(name));
  }

  removingMany(): BulkEdit {
    return { jobs: (names, isMeant) => this.remove(names, isMeant), member: (name) => this.remove([name]) };
  }

  private inBulk(step: Step, editMember: (name: string) => Promise<boolean>): BulkEdit {
    return {
      member: async (name) => Number(await editMember(name)),
      jobs: async (names, isMeant) => {
        // A step may be taken again after a conflict, and only the last counts.
        const isChanged: boolean[] = [];
        const stepIfMeant = (change: Change, index: number): void => {
          isChanged[index] = isMeant(change) && step(change);
        };
        await this.parts.edits.applyAll(names, stepIfMeant, { transaction: this.transaction });
        return isChanged.filter(Boolean).length;
      },
    };
  }

  private async apply<Result>(name: string, step: (change: Change) => Result): Promise<Result> {
    const result = await this.parts.edits.apply(name, step, { transaction: this.transaction });
    await this.parts.lifecycle.settled();
    return result;
  }
}

/** @param member - For a group: only the runs that were asked of this member. */
function cancelling(isWorkerUp: boolean, member?: string): Step {
  return (change) => {
    if (isWorkerUp) openWaitingSlot(change);
    if (!hasWorkToCancel(change.job, member)) return false;
    cancel(change, member);
    return true;
  };
}
