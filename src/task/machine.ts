import { TaskDisposedError } from '../errors/errors.js';
import type { Answer } from '../policies/ask.js';
import type { Policy } from '../policies/interfaces.js';
import { unlinkFromAbort } from '../runs/abort-link.js';
import { ActiveRun, type RunHost } from './active-run.js';
import { TIMER_TOLERANCE } from '../time/alarm.js';
import type { Failure } from '../runs/attempt.js';
import { Enquiry, type EnquiryHost } from './enquiry.js';
import { toMissedSlots } from './events.js';
import { Lifecycle } from './lifecycle.js';
import type { Settings } from './options.js';
import * as planner from '../runs/planner.js';
import { newPosition, recordEnd, recordStart } from '../runs/position.js';
import { outsideReads } from './read-write-lock.js';
import type { Run } from '../runs/run.js';

/** The steps that move a task along. Each checks that it still applies, since it may have waited for readers. */
export class TaskMachine<Owner> extends Lifecycle implements RunHost, EnquiryHost {
  position = newPosition();
  /** What the task is busy with, if it is not simply waiting for a slot. */
  private activity: ActiveRun | Enquiry | null = null;

  constructor(
    private readonly owner: Owner,
    private readonly callback: (owner: Owner, run: Run) => unknown,
    public policy: Policy,
    settings: Settings,
  ) {
    super(settings);
  }

  get run(): ActiveRun | null {
    return this.activity instanceof ActiveRun ? this.activity : null;
  }

  get enquiry(): Enquiry | null {
    return this.activity instanceof Enquiry ? this.activity : null;
  }

  /** Whether a timer that has fired still counts, or a command has overtaken it. */
  private get isWoken(): boolean {
    return this.state === 'Scheduling' && !this.isArmed && !this.isStopping && !this.enquiry?.isOpen;
  }

  start(): void {
    if (this.state !== 'Ready') return;
    if (this.run === null) {
      this.begin(this.policy);
      return;
    }
    // Slots that passed while the task was shut down are not owed.
    const { clock, rules } = this.settings;
    this.position.cursor = planner.planLeave(this.policy, this.position, clock.now(), rules, 'shutdown').cursor;
    this.move(this.on.rejoin);
  }

  change(policy: Policy): void {
    const { run } = this;
    if (run !== null) run.nextPolicy = policy === this.policy ? null : policy;
    else if (policy === this.policy || this.state === 'Disposed') return;
    else if (this.state === 'Ready') this.adopt(policy);
    else this.begin(policy);
  }

  stop(): void {
    if (this.state !== 'Scheduling' && this.state !== 'Executing') return;
    this.leave('shutdown', this.settings.clock.now());
    this.move(this.on.stop);
    this.run?.stopRetrying();
  }

  dispose(): void {
    if (this.state === 'Disposed') return;
    this.move(this.on.dispose);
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

  runEnded(run: Run, failure: Failure | null, endTime: number): void {
    recordEnd(this.position, failure, endTime);
    if (failure === null) this.emitter?.queue('success', run);
    else this.report(failure.error, run);
    if (failure !== null && this.settings.rules.stopOnError) this.stop();
    // Listeners hear before the policy is asked, so that they can stop or change the task as the callback could.
    this.emitter?.deliver();
    this.write(this, this.afterRun, endTime);
  }

  answered({ since, isFirst }: Enquiry, slot: Answer): void {
    this.activity = null;
    const step = since - this.settings.clock.now();
    if (slot !== null && step > TIMER_TOLERANCE) this.replanSetBack(step, slot);
    else this.follow(this.policy, { slot, dropped: null, cursor: this.position.cursor, catchUps: 0 }, since, isFirst);
  }

  protected policyFailed(fault: unknown): void {
    this.position.lastError = fault;
    this.report(fault, null);
    this.dispose();
  }

  protected ring(now: number): void {
    const { run } = this;
    if (run !== null) run.ring();
    else this.write(this, this.takeDueSlot, this.isUnlocked ? now : null);
  }

  protected clockSetBack(step: number, due: number): void {
    if (this.activity !== null) this.arm(due - step);
    else this.write(this, () => this.isWoken && this.replanSetBack(step, due), null);
  }

  private replanSetBack(step: number, due: number): void {
    const now = this.settings.clock.now();
    this.follow(this.policy, planner.planSetBack(this.policy, this.position, due, step, now), now, false);
  }

  /** Starts on a policy, or changes to it. It is asked first, so that a throw leaves everything as it was. */
  private begin(policy: Policy): void {
    const { state, policy: old } = this;
    const now = this.settings.clock.now();
    const position = policy === old ? this.position : planner.underNewPolicy(old, policy, this.position);
    const plan = planner.planFrom(policy, position, now);
    if (plan.slot === null) throw planner.noTimeAtAll(now);
    if (this.state !== state || this.policy !== old) return;
    if (policy !== old) {
      this.leave('change', now);
      this.adopt(policy);
    }
    this.move(this.on.start);
    this.follow(policy, plan, now, true);
  }

  private adopt(policy: Policy): void {
    this.position = planner.underNewPolicy(this.policy, policy, this.position);
    this.policy = policy;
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
    if (this.run !== null) return;
    this.disarm();
    this.activity = null;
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
    this.move(this.on.runEnded);
    if (typeof plan.slot === 'number') this.arm(plan.slot);
    else this.activity = new Enquiry(this, plan.slot, since, isFirst);
  }

  /** @param wokenAt - Null if the step had to wait, so the clock needs reading again. */
  private takeDueSlot(wokenAt: number | null): void {
    if (!this.isWoken) return;
    const now = wokenAt ?? this.settings.clock.now();
    const { enquiry } = this;
    const due = this.position.next ?? now;
    if (enquiry !== null) {
      this.activity = null;
      this.plan(Math.min(enquiry.since, now), enquiry.isFirst);
    } else if (now < due) {
      // It was due when the timer fired, so the clock went back while readers held this up.
      this.replanSetBack(due - now, due);
    } else {
      const plan = planner.planDue(this.policy, this.position, due, now, this.settings.rules);
      this.apply(plan);
      if (plan.slot === null) this.plan(now, false);
      else if (plan.dropped === null || this.survivesListeners()) this.startRun(plan.slot, now);
    }
  }

  /** A listener that hears of missed slots may stop or read the task before the run that follows them. */
  private survivesListeners(): boolean {
    this.emitter?.deliver();
    if (this.isUnlocked) return this.isWoken;
    this.write(this, this.takeDueSlot, null);
    return false;
  }

  private startRun(slot: number, now: number): void {
    const run = (this.activity = new ActiveRun(this, slot, this.position.missedCount));
    recordStart(this.position, slot, now);
    this.move(this.on.due);
    this.emitter?.queue('run', run.view);
    this.emitter?.deliver();
    run.start();
  }

  private afterRun(endTime: number): void {
    const { rules, clock } = this.settings;
    // The clock may have been set back while this waited for readers.
    const since = this.lock === null ? endTime : Math.min(endTime, clock.now());
    const isActive = this.state === 'Executing';
    const nextPolicy = this.state === 'Disposed' ? null : this.run?.nextPolicy;
    this.activity = null;
    if (nextPolicy) {
      if (isActive) this.leave('change', since);
      this.adopt(nextPolicy);
    }
    if (this.position.triggerCount >= rules.maxCount) this.dispose();
    else if (isActive && nextPolicy) this.plan(since, true);
    else if (isActive)
      this.follow(this.policy, planner.planAfterRun(this.policy, this.position, since, rules), since, false);
  }
}
