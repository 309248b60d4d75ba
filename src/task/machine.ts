import { TaskDisposedError } from '../errors/errors.js';
import type { Answer } from '../policies/ask.js';
import type { Policy } from '../policies/interfaces.js';
import { CORRECTION } from '../time/clock.js';
import { MINUTE } from '../time/units.js';
import { unlinkFromAbort } from './abort-link.js';
import { ActiveRun, type RunHost } from './active-run.js';
import type { Failure } from './attempt.js';
import { toMissedSlots } from './events.js';
import { Lifecycle } from './lifecycle.js';
import type { Settings } from './options.js';
import * as planner from './planner.js';
import { newPosition, recordEnd, recordStart } from './position.js';
import type { Run } from './run.js';

const ASK_AGAIN_AFTER = MINUTE;

/** A question to an async policy, from when it is put until it has a good answer. */
interface Enquiry {
  readonly since: number;
  readonly isFirst: boolean;
  isOpen: boolean;
}

/** What only some tasks need. */
interface Pending {
  enquiry: Enquiry | null;
  /** Takes over when the run in flight ends. */
  policy: Policy | null;
  /** Shutdowns that are waiting for the lock. */
  stops: number;
}

/** The steps that move a task along. Each checks that it still applies, since it may have waited for readers. */
export class TaskMachine<Owner> extends Lifecycle implements RunHost {
  position = newPosition();
  run: ActiveRun | null = null;
  private lazyPending: Pending | null = null;

  constructor(
    private readonly owner: Owner,
    private readonly callback: (owner: Owner, run: Run) => unknown,
    public policy: Policy,
    settings: Settings,
  ) {
    super(settings);
  }

  get isStopping(): boolean {
    return this.lazyPending !== null && this.lazyPending.stops > 0;
  }

  private get pending(): Pending {
    return (this.lazyPending ??= { enquiry: null, policy: null, stops: 0 });
  }

  startup(): void {
    this.command('startup', () => {
      if (this.state !== 'Ready') return;
      if (this.run === null) {
        this.begin(this.policy);
        return;
      }
      this.position.cursor = planner.cursorAt(this.policy, this.position.cursor, this.settings.clock.now());
      this.move('rejoin');
    });
  }

  change(policy: Policy): void {
    this.command('change', () => {
      if (this.run !== null) this.pending.policy = policy === this.policy ? null : policy;
      else if (policy === this.policy) return;
      else if (this.state === 'Scheduling') this.begin(policy);
      else this.adopt(policy);
    });
  }

  shutdown(): void {
    if (this.isUnlocked) {
      this.write(() => this.stop());
      return;
    }
    this.pending.stops++;
    this.write(() => {
      this.pending.stops--;
      this.stop();
    });
  }

  dispose(): void {
    if (this.state === 'Disposed') return;
    this.move('dispose');
    this.position.next = null;
    this.stopWaiting();
    if (this.settings.signal) unlinkFromAbort(this.settings.signal, this);
    this.run?.abort(new TaskDisposedError('The task was disposed.'));
    this.announce();
  }

  call(run: Run): unknown {
    const { callback } = this;
    return callback(this.owner, run);
  }

  attemptFailed({ error }: Failure): void {
    this.position.lastError = error;
  }

  runEnded(run: Run, failure: Failure | null, endTime: number): void {
    recordEnd(this.position, failure, endTime);
    if (failure === null) this.emitter?.queue('success', run);
    else this.report(failure.error, run);
    if (failure !== null && this.settings.rules.stopOnError) this.stop();
    // Listeners hear before the policy is asked, so that they can stop or change the task as the callback could.
    this.emitter?.deliver();
    this.write(() => this.guard(() => this.afterRun(endTime)));
  }

  protected ring(): void {
    if (this.run !== null) this.run.ring();
    else this.whileWaiting(() => this.takeDueSlot());
  }

  protected clockSetBack(step: number, due: number): void {
    if (this.run !== null || this.position.next === null) {
      this.arm(due - step);
      return;
    }
    this.whileWaiting(() => {
      if (this.policy.relative) this.arm((this.position.next = due - step));
      else if (step <= CORRECTION) this.arm(due);
      else {
        this.position.cursor = null;
        this.plan(this.settings.clock.now(), false);
      }
    });
  }

  /** A command that has to wait has no caller left to throw to, so its fault is reported. */
  private command(name: string, step: () => void): void {
    if (this.state === 'Disposed')
      throw new TaskDisposedError(`${name}() was called on a disposed task. Make a new Task.`);
    this.write(this.isUnlocked ? step : () => this.state === 'Disposed' || this.guard(step));
  }

  /** A step for a timer that has fired, unless a command has overtaken it. */
  private whileWaiting(step: () => void): void {
    this.write(() => {
      const isOvertaken = this.state !== 'Scheduling' || this.isArmed || this.lazyPending?.enquiry?.isOpen;
      if (!isOvertaken && !this.isStopping) this.guard(step);
    });
  }

  private guard(step: () => void): void {
    try {
      step();
    } catch (fault) {
      this.position.lastError = fault;
      this.report(fault, null);
      this.dispose();
    }
  }

  /** Starts on a policy, or changes to it. It is asked first, so that a throw leaves everything as it was. */
  private begin(policy: Policy): void {
    const { state } = this;
    const now = this.settings.clock.now();
    const isNew = policy !== this.policy;
    const plan = planner.planFrom(policy, isNew ? planner.underNewPolicy(policy, this.position) : this.position, now);
    if (plan.slot === null) throw planner.noTimeAtAll(now);
    if (this.state !== state) return;
    if (isNew) {
      this.leave('change', now);
      this.adopt(policy);
    }
    this.move('start');
    this.follow(plan, now, true);
  }

  private adopt(policy: Policy): void {
    this.position = planner.underNewPolicy(policy, this.position);
    this.policy = policy;
  }

  private stop(): void {
    if (this.state !== 'Scheduling' && this.state !== 'Executing') return;
    this.leave('shutdown', this.settings.clock.now());
    this.move('stop');
    this.run?.stopRetrying();
  }

  private leave(reason: planner.MissedReason, now: number): void {
    this.stopWaiting();
    try {
      this.apply(planner.planLeave(this.policy, this.position, now, this.settings.rules, reason));
    } catch (fault) {
      this.position.next = null;
      this.report(fault, null);
    }
  }

  private stopWaiting(): void {
    if (this.run === null) this.disarm();
    if (this.lazyPending !== null) this.lazyPending.enquiry = null;
  }

  private apply(plan: planner.NextPlan): void {
    planner.applyPlan(this.position, plan, this.settings.rules);
    if (plan.dropped) this.emitter?.queue('missed', toMissedSlots(plan.dropped));
  }

  private plan(since: number, isFirst: boolean): void {
    const { policy } = this;
    const plan = planner.planFrom(policy, this.position, since);
    if (policy === this.policy) this.follow(plan, since, isFirst);
  }

  private follow(plan: planner.NextPlan, since: number, isFirst: boolean): void {
    // The policy itself may have stopped the task while it was being asked.
    if (this.state === 'Ready' || this.state === 'Disposed') return;
    this.apply(plan);
    if (plan.slot === null) {
      if (isFirst) throw planner.noTimeAtAll(since);
      this.dispose();
      return;
    }
    this.move('runEnded');
    if (typeof plan.slot === 'number') this.arm(plan.slot);
    else this.enquire(plan.slot, { since, isFirst, isOpen: true });
  }

  private enquire(answer: Promise<Answer>, enquiry: Enquiry): void {
    this.pending.enquiry = enquiry;
    const unlessOvertaken = (step: () => void): void =>
      this.write(() => this.pending.enquiry === enquiry && this.guard(step));
    answer.then(
      (slot) =>
        unlessOvertaken(() => {
          this.pending.enquiry = null;
          this.follow(
            { slot, dropped: null, cursor: this.position.cursor, catchUps: 0 },
            enquiry.since,
            enquiry.isFirst,
          );
        }),
      (fault: unknown) =>
        unlessOvertaken(() => {
          enquiry.isOpen = false;
          this.report(fault, null);
          this.arm(this.settings.clock.now() + ASK_AGAIN_AFTER);
        }),
    );
  }

  private takeDueSlot(): void {
    const now = this.settings.clock.now();
    const due = this.position.next;
    if (due === null) {
      const { enquiry } = this.pending;
      this.stopWaiting();
      this.plan(enquiry?.since ?? now, enquiry?.isFirst ?? false);
      return;
    }
    if (now < due) {
      this.arm(due);
      return;
    }
    const plan = planner.planDue(this.policy, this.position, due, now, this.settings.rules);
    const { slot } = plan;
    this.apply(plan);
    if (slot === null) this.plan(now, false);
    else if (plan.dropped === null) this.startRun(slot, now);
    else {
      // A listener that hears of the missed slots may stop the task before the run begins.
      this.emitter?.deliver();
      this.whileWaiting(() => this.startRun(slot, this.settings.clock.now()));
    }
  }

  private startRun(slot: number, now: number): void {
    const run = (this.run = new ActiveRun(this, slot, this.position.missedCount));
    recordStart(this.position, slot, now);
    this.move('due');
    this.emitter?.queue('run', run.view);
    this.emitter?.deliver();
    run.start();
  }

  private afterRun(endTime: number): void {
    const { rules } = this.settings;
    const isActive = this.state === 'Executing';
    const newPolicy = this.state === 'Disposed' ? null : (this.lazyPending?.policy ?? null);
    this.run = null;
    if (newPolicy !== null) {
      this.pending.policy = null;
      if (isActive) this.leave('change', endTime);
      this.adopt(newPolicy);
    }
    if (this.position.triggerCount >= rules.maxCount) this.dispose();
    else if (isActive && newPolicy !== null) this.plan(endTime, true);
    else if (isActive) this.follow(planner.planAfterRun(this.policy, this.position, endTime, rules), endTime, false);
  }
}
