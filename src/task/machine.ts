import { TaskDisposedError } from '../errors/errors.js';
import type { Answer } from '../policies/ask.js';
import type { Policy } from '../policies/interfaces.js';
import { MINUTE } from '../time/units.js';
import { unlinkFromAbort } from './abort-link.js';
import { ActiveRun, type RunHost } from './active-run.js';
import { TIMER_TOLERANCE } from './alarm.js';
import type { Failure } from './attempt.js';
import { toMissedSlots } from './events.js';
import { Lifecycle } from './lifecycle.js';
import type { Settings } from './options.js';
import * as planner from './planner.js';
import { newPosition, recordEnd, recordStart } from './position.js';
import { outsideReads } from './read-write-lock.js';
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
      // Slots that passed while the task was shut down are not owed.
      const now = this.settings.clock.now();
      this.position.cursor = planner.planLeave(this.policy, this.position, now, this.settings.rules, 'shutdown').cursor;
      this.move('rejoin');
    });
  }

  change(policy: Policy): void {
    this.command('change', () => {
      if (this.run !== null) this.pending.policy = policy === this.policy ? null : policy;
      else if (policy === this.policy) return;
      else if (this.state === 'Ready') this.adopt(policy);
      else this.begin(policy);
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
    this.lock?.flush();
    this.announce();
  }

  call(run: Run): unknown {
    return outsideReads(this.callback, this.owner, run);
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
    // The clock may have been set back while this waited for readers.
    const since = (): number => (this.lock === null ? endTime : Math.min(endTime, this.settings.clock.now()));
    this.write(() => this.guard(() => this.afterRun(since())));
  }

  protected ring(): void {
    if (this.run !== null) this.run.ring();
    else this.whileWaiting(() => this.takeDueSlot());
  }

  protected clockSetBack(step: number, due: number): void {
    if (this.run !== null || this.position.next === null) this.arm(due - step);
    else this.whileWaiting(() => this.replanSetBack(step, due));
  }

  private replanSetBack(step: number, due: number): void {
    const now = this.settings.clock.now();
    this.follow(this.policy, planner.planSetBack(this.policy, this.position, due, step, now), now, false);
  }

  /** A command that has to wait has no caller left to throw to, so its fault is reported. */
  private command(name: string, step: () => void): void {
    if (this.state === 'Disposed')
      throw new TaskDisposedError(
        `${name}() was called on a task that was disposed: by dispose(), its signal, maxCount or the end of its policy. Make a new Task.`,
      );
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
    const { state, policy: old } = this;
    const now = this.settings.clock.now();
    const isNew = policy !== old;
    const plan = planner.planFrom(
      policy,
      isNew ? planner.underNewPolicy(old, policy, this.position) : this.position,
      now,
    );
    if (plan.slot === null) throw planner.noTimeAtAll(now);
    if (this.state !== state || this.policy !== old) return;
    if (isNew) {
      this.leave('change', now);
      this.adopt(policy);
    }
    this.move('start');
    this.follow(policy, plan, now, true);
  }

  private adopt(policy: Policy): void {
    this.position = planner.underNewPolicy(this.policy, policy, this.position);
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
    this.follow(this.policy, planner.planFrom(this.policy, this.position, since), since, isFirst);
  }

  private follow(asked: Policy, plan: planner.NextPlan, since: number, isFirst: boolean): void {
    // The policy itself may have given a command while it was being asked.
    if (asked !== this.policy || this.state === 'Ready' || this.state === 'Disposed') return;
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
          const step = enquiry.since - this.settings.clock.now();
          if (slot !== null && step > TIMER_TOLERANCE) this.replanSetBack(step, slot);
          else
            this.follow(
              this.policy,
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
      this.plan(Math.min(enquiry?.since ?? now, now), enquiry?.isFirst ?? false);
      return;
    }
    if (now < due) {
      // It was due when the timer fired, so the clock went back while readers held this up.
      this.replanSetBack(due - now, due);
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
      this.whileWaiting(this.isUnlocked ? () => this.startRun(slot, now) : () => this.takeDueSlot());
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
    else if (isActive)
      this.follow(this.policy, planner.planAfterRun(this.policy, this.position, endTime, rules), endTime, false);
  }
}
