// The task's state machine. It has three parts, in this order: the commands, the cycle that goes from waiting for a
// slot to a run and back, and the lock that every change passes through.
import { TaskDisposedError } from '../errors/errors.js';
import { printFailure } from '../errors/print.js';
import type { Answer } from '../policies/ask.js';
import type { Policy } from '../policies/interfaces.js';
import { unlinkFromAbort } from '../runs/abort-link.js';
import type { AttemptResult } from '../runs/attempt.js';
import { StartContext } from '../runs/context.js';
import { type MissedReason, toMissedSlots } from '../runs/missed.js';
import * as planner from '../runs/planner.js';
import { forgetWrongClock, newPosition, recordEnd, recordStart } from '../runs/position.js';
import { RateLimitError } from '../runs/retry.js';
import { hasReachedMaxCount, stopsAfter } from '../runs/rules.js';
import type { Run } from '../runs/run.js';
import { Alarm, type AlarmOwner, TIMER_TOLERANCE } from '../time/alarm.js';
import { ActiveRun, type RunOwner } from './active-run.js';
import { Observers } from './observers.js';
import type { Settings } from './options.js';
import { outsideReads } from './readings.js';
import { type TaskState, transitionsFrom } from './state.js';

/** What a policy has been asked, and has not yet answered with a slot. */
interface Question {
  /** The `lastTime` that the policy was given. */
  readonly since: number;
  /** Whether "no time" would mean no time at all. */
  readonly isFirst: boolean;
  /** If so, the alarm is set for asking again. Otherwise an answer is awaited. */
  isPutOff: boolean;
}

const captureContext = (): StartContext => new StartContext();

/** Each step checks that it still applies, since it may have waited for readers. */
export class TaskMachine<Owner> implements AlarmOwner, RunOwner {
  state: TaskState = 'Ready';
  position = newPosition();
  run: ActiveRun | null = null;
  private question: Question | null = null;
  private readonly alarm: Alarm = new Alarm(this);
  private context: StartContext | null = null;
  private observers: Observers | null = null;

  constructor(
    private readonly owner: Owner,
    private readonly callback: (owner: Owner, run: Run) => unknown,
    public policy: Policy,
    readonly settings: Settings,
  ) {}

  // The commands

  startup(): void {
    this.command('startup', () => {
      if (this.state !== 'Ready') return;
      this.context = outsideReads(captureContext);
      if (this.run === null) this.begin(this.policy);
      else this.rejoinRun();
    });
  }

  change(policy: Policy): void {
    this.command('change', () => {
      if (this.run !== null) {
        this.run.nextPolicy = policy === this.policy ? null : policy;
        this.armForOverlap(this.now());
      } else if (policy === this.policy || this.state === 'Disposed') return;
      else if (this.state === 'Ready') this.adopt(policy);
      else this.begin(policy);
    });
  }

  shutdown(): void {
    const stop = (): void => this.perform(() => this.stop());
    if (this.isUnlocked) stop();
    else this.observers?.enqueueStop(stop);
  }

  dispose(): void {
    if (this.state === 'Disposed') return;
    this.move(transitionsFrom(this.state).dispose);
    this.position.next = null;
    this.stopWaiting();
    if (this.settings.signal) unlinkFromAbort(this.settings.signal, this);
    this.run?.abort(new TaskDisposedError('The task was disposed.'));
    this.observers?.flush();
    this.observers?.announce();
  }

  /** Starts on a policy, or changes to it. It is asked first, so that a throw leaves everything as it was. */
  private begin(policy: Policy): void {
    const { state, policy: old } = this;
    const now = this.now();
    const plan =
      policy === old
        ? planner.planStart(policy, this.position, now, this.settings.rules)
        : planner.planFrom(policy, planner.underNewPolicy(old, policy, this.position), now);
    if (plan.slot === null && plan.askAgainAt === undefined) throw planner.noTimeAtAll(now);
    if (this.state !== state || this.policy !== old) return;
    if (policy !== old) {
      this.leave('change', now);
      this.adopt(policy);
    }
    this.move(transitionsFrom(this.state).start);
    this.follow(policy, plan, now, true);
  }

  /** A start while an earlier run is still going. Slots that passed while the task was shut down are not owed. */
  private rejoinRun(): void {
    const { position, settings } = this;
    const now = this.now();
    position.cursor = planner.planLeave(this.policy, position, now, settings.rules, 'shutdown').cursor;
    if (settings.rules.runOnStart) position.next = now;
    this.move(transitionsFrom(this.state).rejoin);
    this.armForOverlap(now);
  }

  private stop(): void {
    const to = transitionsFrom(this.state).stop;
    if (to === null) return;
    this.leave('shutdown', this.now());
    this.move(to);
    this.run?.stopRetrying();
  }

  private adopt(policy: Policy): void {
    this.position = planner.underNewPolicy(this.policy, policy, this.position);
    this.policy = policy;
  }

  /** Stops waiting, and reports the slots that were due. */
  private leave(reason: MissedReason, now: number): void {
    this.stopWaiting();
    try {
      this.apply(planner.planLeave(this.policy, this.position, now, this.settings.rules, reason));
    } catch (error) {
      if (!planner.isPolicyFault(error)) throw error;
      this.position.next = null;
      this.report(error, null);
    }
  }

  private stopWaiting(): void {
    this.alarm.disarm();
    this.question = null;
  }

  // The cycle

  /**
   * Waits for the slot that a plan names.
   *
   * @param now - The time, if the clock need not be read again.
   */
  private follow(asked: Policy, plan: planner.NextPlan, since: number, isFirst: boolean, now?: number): void {
    // The policy itself may have given a command while it was being asked.
    if (asked !== this.policy || this.state === 'Ready' || this.state === 'Disposed') return;
    this.apply(plan);
    if (plan.slot === null && plan.askAgainAt === undefined) {
      if (isFirst) throw planner.noTimeAtAll(since);
      this.dispose();
      return;
    }
    this.move(transitionsFrom(this.state).runEnded);
    if (plan.slot instanceof Promise) this.awaitAnswer(plan.slot, { since, isFirst, isPutOff: false });
    else this.alarm.arm(plan.askAgainAt ?? (plan.slot as number), now ?? this.now());
    if (plan.askAgainAt !== undefined) this.question = { since: plan.askAgainAt, isFirst, isPutOff: true };
  }

  private planFrom(since: number, isFirst: boolean): void {
    this.follow(this.policy, planner.planFrom(this.policy, this.position, since), since, isFirst);
  }

  private apply(plan: planner.NextPlan): void {
    planner.applyPlan(this.position, plan, this.settings.rules);
    if (plan.dropped) this.emitter?.queue('missed', toMissedSlots(plan.dropped));
  }

  private awaitAnswer(answer: Promise<Answer>, question: Question): void {
    this.question = question;
    const unlessOvertaken = (step: () => void): void =>
      this.write(() => {
        if (this.question === question) step();
      });
    answer.then(
      (slot) => unlessOvertaken(() => this.takeAnswer(question, slot)),
      (fault: unknown) =>
        unlessOvertaken(() => {
          question.isPutOff = true;
          this.report(fault, null);
          this.alarm.arm(this.now() + planner.ASK_AGAIN_AFTER, this.now());
        }),
    );
  }

  private takeAnswer({ since, isFirst }: Question, slot: Answer): void {
    this.question = null;
    const step = since - this.now();
    const plan = planner.planAnswer(slot, this.position, since);
    if (plan.slot !== null && step > TIMER_TOLERANCE) {
      this.apply(plan);
      this.replanSetBack(step, plan.slot);
    } else this.follow(this.policy, plan, since, isFirst);
  }

  get hasOwnContext(): true {
    return true;
  }

  ring(now: number): void {
    const wokenAt = this.isUnlocked ? now : null;
    if (this.run === null) this.writeInContext(() => this.takeDueSlot(wokenAt));
    else this.context?.run(() => this.run?.cancel());
  }

  clockSetBack(step: number, due: number): void {
    if (this.run !== null) this.armForOverlap(this.now());
    else if (this.question !== null) this.alarm.arm(due - step, this.now());
    else
      this.writeInContext(() => {
        if (this.isWoken) this.replanSetBack(step, due);
      });
  }

  private replanSetBack(step: number, due: number): void {
    const now = this.now();
    this.follow(this.policy, planner.planSetBack(this.policy, this.position, due, step, now), now, false);
  }

  /** Whether an alarm that has rung still counts, or a command has overtaken it. */
  private get isWoken(): boolean {
    const awaitsAnswer = this.question !== null && !this.question.isPutOff;
    return this.state === 'Scheduling' && !this.alarm.isArmed && !this.isStopping && !awaitsAnswer;
  }

  /** @param wokenAt - Null if the step had to wait, so the clock needs reading again. */
  private takeDueSlot(wokenAt: number | null): void {
    if (!this.isWoken) return;
    const now = wokenAt ?? this.now();
    const { question } = this;
    const due = this.position.next ?? now;
    if (question !== null) {
      this.question = null;
      this.planFrom(Math.min(question.since, now), question.isFirst);
    } else if (now < due) {
      // It was due when the alarm rang, so the clock went back while readers held this up.
      this.replanSetBack(due - now, due);
    } else {
      const plan = planner.planDue(this.policy, this.position, due, now, this.settings.rules);
      this.apply(plan);
      if (plan.slot === null) this.planFrom(now, false);
      else if (plan.dropped === null || this.survivesListeners()) this.startRun(plan.slot, plan.following, now);
    }
  }

  /** A listener that hears of missed slots may stop or read the task before the run that follows them. */
  private survivesListeners(): boolean {
    this.emitter?.deliver();
    if (this.isUnlocked) return this.isWoken;
    this.write(() => this.takeDueSlot(null));
    return false;
  }

  private startRun(slot: number, following: Answer | undefined, now: number): void {
    forgetWrongClock(this.position, now);
    const run = (this.run = new ActiveRun(this, slot, following));
    recordStart(this.position, this.policy, slot, now);
    this.move(transitionsFrom(this.state).due);
    this.armForOverlap(now);
    this.emitter?.queue('run', run.view);
    this.emitter?.deliver();
    run.start();
  }

  /** During a run, the alarm is set only under `overlap: 'cancel'`, and only while the next slot is going to run. */
  private armForOverlap(now: number): void {
    const isGoingOn = this.state === 'Executing' && !this.run?.nextPolicy;
    const time = isGoingOn ? planner.cancelTime(this.policy, this.position, now, this.settings.rules) : null;
    if (this.run) this.run.cancelAt = time;
    if (time === null) this.alarm.disarm();
    else this.alarm.arm(time, now);
  }

  call(run: Run): unknown {
    const { callback } = this;
    return callback(this.owner, run);
  }

  retrying(run: Run, error: unknown, delay: number): void {
    if (!(error instanceof RateLimitError)) this.position.lastError = error;
    this.emitter?.queue('retry', error, run, delay);
  }

  runEnded(run: ActiveRun, result: AttemptResult, endTime: number): void {
    recordEnd(this.position, run.slot, result, endTime);
    if (result.outcome === 'succeeded') this.emitter?.queue('success', run.view);
    else if (result.outcome === 'cancelled') this.emitter?.queue('cancel', run.view);
    else this.report(result.error, run.view);
    if (stopsAfter(result.outcome, this.settings.rules)) this.stop();
    // Listeners hear before the policy is asked, so that they can stop or change the task as the callback could.
    this.emitter?.deliver();
    // This is already a step, so only a read that a listener began calls for another.
    if (this.isUnlocked) this.planAfterRun(run, endTime);
    else this.write(() => this.planAfterRun(run, endTime));
  }

  private planAfterRun(run: ActiveRun, endTime: number): void {
    const { rules } = this.settings;
    // The clock may have been set back while this waited for readers.
    const since = this.observers?.hasBeenRead ? Math.min(endTime, this.now()) : endTime;
    const isStarted = this.state === 'Executing';
    const nextPolicy = this.state === 'Disposed' ? null : run.nextPolicy;
    this.run = null;
    this.alarm.disarm();
    if (nextPolicy) {
      if (isStarted) this.leave('change', since);
      this.adopt(nextPolicy);
    }
    if (hasReachedMaxCount(this.position, rules)) this.dispose();
    else if (isStarted && nextPolicy) this.planFrom(since, true);
    else if (isStarted) {
      const following = this.position.cursor === run.slot ? run.following : undefined;
      const { policy, position } = this;
      const plan = planner.planAfterRun(policy, position, since, rules, following);
      // If no listener was called, no failure printed and no policy asked, the time is still that of the run's end.
      const isPrompt = this.observers === null && position.consecutiveFailures === 0 && plan.slot === following;
      this.follow(policy, plan, since, false, isPrompt ? endTime : undefined);
    }
  }

  // The lock, and telling listeners

  /** For whoever is about to listen, read or wait. */
  observe(): Observers {
    return (this.observers ??= new Observers());
  }

  private get emitter(): Observers['events'] | undefined {
    return this.observers?.events;
  }

  /** Whether a shutdown has been called for and is waiting for the lock. */
  get isStopping(): boolean {
    return this.observers?.hasQueuedStop === true;
  }

  /** Whether a step would run at once. Nothing waits for the readers of a disposed task. */
  private get isUnlocked(): boolean {
    return !this.observers?.isLocked || this.state === 'Disposed';
  }

  /** Runs a step under the write lock, at once if that is free. A fault of the policy ends the task. */
  write(step: () => void): void {
    if (this.isUnlocked) this.perform(step);
    else this.observers?.enqueue(() => this.perform(step));
  }

  /** As `write`, for a step that a timer brings: it runs in the async context of `startup()`. */
  writeInContext(step: () => void): void {
    this.context?.run(() => this.write(step));
  }

  /** As `write`, but a step that runs at once throws to the caller. */
  private command(name: string, step: () => void): void {
    if (this.state === 'Disposed') {
      throw new TaskDisposedError(
        `${name}() was called on a task that was disposed: by dispose(), its signal, maxCount or the end of its policy. Make a new Task.`,
      );
    }
    if (this.isUnlocked) {
      step();
      this.observers?.announce();
    } else this.write(step);
  }

  private perform(step: () => void): void {
    try {
      step();
    } catch (error) {
      if (!planner.isPolicyFault(error)) throw error;
      this.position.lastError = error;
      this.report(error, null);
      this.dispose();
    }
    this.observers?.announce();
  }

  private move(to: TaskState | null): void {
    if (to === null) return;
    const from = this.state;
    this.state = to;
    this.emitter?.queue('state', to, from);
  }

  private report(error: unknown, run: Run | null): void {
    if (this.emitter?.queue('error', error, run)) return;
    printFailure(`a task's ${run ? 'run' : 'policy'}`, error);
  }

  private now(): number {
    return this.settings.clock.now();
  }
}
