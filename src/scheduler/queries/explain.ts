import { askSchedule } from '../../policies/ask.js';
import { scheduleOf, slotBeforeJitter } from '../../policies/combinators/jitter.js';
import { zonesIn } from '../../policies/combinators/members.js';
import type { Policy } from '../../policies/interfaces.js';
import { hasReachedMaxCount } from '../../runs/rules.js';
import { formatDuration } from '../../time/duration.js';
import { formatInstant } from '../../time/instant.js';
import { MINUTE, SECOND } from '../../time/units.js';
import { wallAt } from '../../time/wall.js';
import type { Zone } from '../../time/zone.js';
import { type HistoryEntry, type StoredEntry, timeOfEntry, toHistoryEntry } from '../model/history.js';
import { finishedSince, type Job, type OpenRun, type SlotsRequest } from '../model/job.js';
import { holdOn, type PolicyPeriod } from '../model/spec.js';
import { forgottenUntil, isInPastBackfill, successesForgottenUntil } from './backfill.js';
import type { Subject } from './job-info.js';

export type ExplanationReason =
  | 'ran'
  | 'running'
  | 'pending'
  | 'cancelled'
  | 'noSlot'
  | 'paused'
  | 'disabled'
  | 'rescheduled'
  | 'stillRunning'
  | 'notAdded'
  | 'finished'
  | 'down'
  | 'forgotten';

/** Why a job did or did not run at some time. */
export interface Explanation {
  reason: ExplanationReason;
  /** The same, in English. */
  message: string;
  /** The entry in history that shows it, if there is one. */
  entry: HistoryEntry | null;
}

export interface Evidence extends Subject {
  /** Newest first. For a job, the two are the same. */
  readonly history: readonly StoredEntry[];
  readonly timerHistory: readonly StoredEntry[];
  readonly policy: Policy | null;
  /** Whether any process is started on the store. */
  readonly isUp: boolean;
  /** What a run of the job that has not started is waiting for, if that is known. */
  readonly waitsFor: keyof typeof WAITS_FOR | null;
  readonly now: number;
  readonly zone: Zone | null;
}

type Answer = readonly [reason: ExplanationReason, message: string, entry?: StoredEntry | undefined];

const FORGOTTEN: Answer = ['forgotten', 'The records no longer reach back that far.'];
const NO_PROCESS = 'No process that could run the job was up.';
const ENDINGS = {
  succeeded: 'succeeded',
  failed: 'failed',
  timedOut: 'timed out',
  cancelled: 'was cancelled',
  interrupted: 'was interrupted',
};
const WAITED_FOR = {
  down: 'every process with its code was down, asleep, blocked or unable to use the store',
  overlap: 'an earlier run was still going',
  concurrency: 'the process was at its concurrency',
  limit: 'other jobs had taken the places under its limit',
  rate: 'it had to wait for its turn under a rate limit',
};
const WAITS_FOR = {
  concurrency: 'the process is at its concurrency, for that handler or for all',
  limit: 'other jobs have taken the places under its limit',
  rate: 'it is held to a rate limit',
};

function periodsOf({ spec }: Job): PolicyPeriod[] {
  return [...spec.past, { from: spec.since, policy: spec.policy, hold: holdOn(spec) }];
}

/** A time on a whole minute stands for all of that minute, since people ask about "09:00" and not 09:00:07.250. */
export function explain(evidence: Evidence, time: number): Explanation {
  const [reason, message, entry] = new Inquiry(evidence, time).answer();
  return {
    reason,
    message,
    entry: entry
      ? toHistoryEntry(evidence.history.includes(entry) ? evidence.job.name : evidence.timedBy.name, entry)
      : null,
  };
}

class Inquiry {
  /** The last instant that the question stands for. */
  private readonly last: number;
  /** The policy that was in force, and its first slot in the time asked about. */
  private policy: Policy | null = null;
  private slot: number | null = null;

  constructor(
    private readonly evidence: Evidence,
    private readonly time: number,
  ) {
    this.last = time + ([MINUTE, SECOND].find((unit) => time % unit === 0) ?? 1) - 1;
    const { job, timedBy } = evidence;
    const periods = periodsOf(timedBy);
    for (const [index, { from, policy }] of periods.entries()) {
      const until = Math.min(periods[index + 1]?.from ?? Infinity, this.last);
      if (this.slot !== null || from > this.last || until < time) continue;
      this.policy = policy && (timedBy.spec.policy?.equals(policy) ? evidence.policy : policy.policy);
      const schedule = this.policy && scheduleOf(this.policy);
      const slot = schedule && askSchedule(schedule, Math.max(time - 1, from, job.spec.addedAt));
      if (slot !== null && slot <= until) this.slot = slot;
    }
  }

  answer(): Answer {
    const { job, timedBy, history, timerHistory } = this.evidence;
    const open = job.progress.runs.find(({ slot, isDetached }) => !isDetached && this.isAsked(slot));
    if (open) return this.explainOpen(open);
    const ended = history.filter(({ outcome, scheduledTime }) => outcome !== 'missed' && this.isAsked(scheduledTime));
    const ran = ended.find(({ startTime }) => startTime !== null) ?? ended[0];
    // Its rerun may have succeeded, and been dropped from history.
    if (ran?.outcome === 'interrupted' && timeOfEntry(ran) < successesForgottenUntil(job, history)) return FORGOTTEN;
    if (ran) return this.explainRun(ran, ended);
    if (this.isRequested('backfill')) return ['pending', 'That slot is waiting its turn in a backfill.'];
    if (this.isRequested('schedule'))
      return ['pending', 'That slot came before the job was changed, and is still to run.'];
    if (this.slot === null && this.time <= job.spec.addedAt) {
      if (isInPastBackfill(timedBy, this.time) && this.time <= forgottenUntil(job, history)) return FORGOTTEN;
      return ['notAdded', `The job was not added until ${this.format(job.spec.addedAt)}.`];
    }
    if ([job, timedBy].some((owner) => (periodsOf(owner)[0]?.from ?? 0) > Math.max(this.last, owner.spec.addedAt)))
      return FORGOTTEN;

    const schedule = this.policy && scheduleOf(this.policy);
    // A timer has no slots but those on record and the one that it is waiting for.
    const known = [...timerHistory.map(({ scheduledTime }) => scheduledTime), timedBy.progress.position.next ?? NaN];
    const slot = this.slot ?? (schedule ? undefined : known.find((time) => this.isAsked(time)));
    if (slot !== undefined) return this.explainHold(slot) ?? this.explainUnrun(slot);
    if (!schedule) return this.explainHold(this.time) ?? this.explainTimerGap();
    const next = askSchedule(schedule, this.time);
    return ['noSlot', `That was not one of its times.${next === null ? '' : ` The next was ${this.format(next)}.`}`];
  }

  private isAsked(time: number): boolean {
    return this.slot === null ? time >= this.time && time <= this.last : this.slotOf(time) === this.slot;
  }

  private isRequested(trigger: SlotsRequest['trigger']): boolean {
    const { job, timedBy } = this.evidence;
    return timedBy.progress.requests.some((request) => {
      if (request.trigger === 'runNow' || request.trigger !== trigger || (request.member ?? job.name) !== job.name)
        return false;
      const policy = request.policy && (request.policy.policy ?? this.evidence.policy);
      const schedule = policy && scheduleOf(policy);
      if (!schedule) return request.ranges.some(([from]) => this.isAsked(from));
      const slot = askSchedule(schedule, this.time - 1) ?? Infinity;
      return slot <= this.last && request.ranges.some(([from, until]) => from <= slot && slot <= until);
    });
  }

  private slotOf(time: number): number {
    return this.policy ? slotBeforeJitter(this.policy, time) : time;
  }

  private format(time: number): string {
    const { policy } = this.evidence;
    const zone = this.evidence.zone ?? zonesIn((policy && scheduleOf(policy)) ?? {})[0];
    return zone ? formatInstant(wallAt(zone, time)).replace('UTC', zone.name) : formatInstant(time);
  }

  /** The end of a sentence about a wait. */
  private get cause(): string {
    const { waitsFor } = this.evidence;
    return waitsFor === null ? '.' : `, because ${WAITS_FOR[waitsFor]}.`;
  }

  private explainOpen({ state, startTime, resumeAt }: OpenRun): Answer {
    if (startTime === null && resumeAt !== undefined)
      return ['pending', `That run met a rate limit, and is waiting to try again at ${this.format(resumeAt)}.`];
    if (startTime === null) return ['pending', `That run is waiting for its turn${this.cause}`];
    if (state === 'queued') return ['running', `That run is waiting for its turn to try again${this.cause}`];
    if (state === 'retrying')
      return ['running', `That run is waiting to try again at ${this.format(resumeAt ?? startTime)}.`];
    return [
      'running',
      'That run has not ended: it is still going, or its process has died and no other has taken over yet.',
    ];
  }

  /** @param ended - All the entries for the time asked about. */
  private explainRun(entry: StoredEntry, ended: readonly StoredEntry[]): Answer {
    const { startTime, scheduledTime, trigger, request, late, outcome } = entry;
    if (startTime === null) return ['cancelled', 'It was cancelled before it started.', entry];
    const ran = `at ${this.format(startTime)} and ${ENDINGS[outcome as keyof typeof ENDINGS]}.`;
    const first = ended.findLast(
      (other) => other.scheduledTime === scheduledTime && other.trigger === trigger && other.request === request,
    );
    if (first !== entry && first?.outcome === 'interrupted') {
      const firstStart = this.format(first.startTime ?? scheduledTime);
      const next = entry.attempts > 0 ? `It started again ${ran}` : 'It was cancelled before it could start again.';
      return ['ran', `It started at ${firstStart} and was interrupted. ${next}`, entry];
    }
    const delay = formatDuration(Math.round((startTime - scheduledTime) / SECOND) * SECOND, 'long');
    const why = late && trigger === 'schedule' ? ` It was ${delay} late, because ${WAITED_FOR[late]}.` : '';
    return ['ran', `It started ${ran}${why}`, entry];
  }

  private explainHold(slot: number): Answer | undefined {
    const { job, timedBy } = this.evidence;
    for (const owner of [job, timedBy]) {
      const hold = periodsOf(owner).findLast(({ from }) => from < slot)?.hold ?? null;
      const { position } = owner.progress;
      const isSpent = hasReachedMaxCount(position, owner.spec.rules) && slot > (position.lastTriggerTime ?? Infinity);
      if (hold !== null && hold !== 'finished')
        return [hold, `The ${owner.spec.declared.kind} was ${hold}.`, this.missedAt(slot)];
      const isFinished = hold === 'finished' || isSpent || slot > (finishedSince(owner) ?? Infinity);
      if (isFinished && !this.missedAt(slot)) return ['finished', 'The job had finished by then.'];
    }
    return undefined;
  }

  private missedAt(slot: number): StoredEntry | undefined {
    const { history, timerHistory } = this.evidence;
    return [...history, ...timerHistory].find(
      ({ scheduledTime, until }) => until !== undefined && slot <= until && this.slotOf(scheduledTime) <= slot,
    );
  }

  private explainUnrun(slot: number): Answer {
    const { job, timedBy, history, timerHistory, now, isUp } = this.evidence;
    const { runs, position } = timedBy.progress;
    const missed = this.missedAt(slot);
    if (slot > now && !missed) return ['pending', 'That slot has not come yet.'];
    const inTheWay = timerHistory.find(
      ({ waitingSince, startTime, endTime, outcome }) =>
        outcome !== 'interrupted' && (waitingSince ?? startTime ?? Infinity) < slot && slot <= (endTime ?? -Infinity),
    );
    if (missed?.reason === 'paused') {
      const owner = history.includes(missed) ? job : timedBy;
      const hold =
        periodsOf(owner).find(({ from, hold }) => from >= slot && hold !== null)?.hold === 'disabled'
          ? 'disabled'
          : 'paused';
      return [hold, `The slot had come, but the ${owner.spec.declared.kind} was ${hold} before it ran.`, missed];
    }
    if (missed?.reason === 'change')
      return ['rescheduled', 'The slot had come, but the job was changed before it ran.', missed];
    if (missed?.reason === 'overlap' || inTheWay)
      return ['stillRunning', 'An earlier run was still going, or waiting its turn.', missed ?? inTheWay];
    if (missed?.reason === 'catchUpLimit')
      return ['down', 'The job had fallen further behind than its catchUpLimit.', missed];
    if (missed) return ['down', `Until it was too late, ${WAITED_FOR.down}.`, missed];
    if (slot <= Math.max(forgottenUntil(job, history), forgottenUntil(timedBy, timerHistory))) return FORGOTTEN;

    const groupRun = timerHistory.find(({ scheduledTime }) => this.isAsked(scheduledTime));
    if (groupRun?.outcome === 'cancelled')
      return ['cancelled', "The group's run was cancelled before this member's turn.", groupRun];
    if (groupRun) return ['notAdded', 'The group ran, but this job was not one of its members then.', groupRun];
    if (runs.some((run) => this.isAsked(run.slot)))
      return ['pending', "The group's run has not got to this member yet."];

    const isUndecided = slot >= this.slotOf(position.next ?? (position.cursor ?? -Infinity) + 1);
    if (!isUndecided || (!isUp && (position.next ?? 0) <= now)) return ['down', NO_PROCESS];
    if (runs.some((run) => run.slot < slot)) return ['stillRunning', 'An earlier run has not ended yet.'];
    return [
      'pending',
      `That slot has come, and is waiting for a process that has its code and room to run it${this.cause}`,
    ];
  }

  /** For a timer, a wait or a run that spans the time is the answer. */
  private explainTimerGap(): Answer {
    const { timedBy, timerHistory, now } = this.evidence;
    const { time } = this;
    // A run that was interrupted comes before its rerun.
    const spanning = timerHistory.findLast(
      ({ scheduledTime, endTime }) => scheduledTime < time && time < (endTime ?? 0),
    );
    if (spanning && time < (spanning.startTime ?? 0)) {
      const cause = spanning.late ?? 'down';
      return [
        cause === 'down' ? cause : 'stillRunning',
        `The job was overdue, and ran later: ${WAITED_FOR[cause]}.`,
        spanning,
      ];
    }
    if (spanning) return ['stillRunning', 'An earlier run was still going.', spanning];
    const { runs, position } = timedBy.progress;
    if (time <= now && Math.min(position.next ?? Infinity, ...runs.map(({ slot }) => slot)) < time)
      return this.explainUnrun(time);
    return time <= forgottenUntil(timedBy, timerHistory) ? FORGOTTEN : ['noSlot', 'That was not one of its times.'];
  }
}
