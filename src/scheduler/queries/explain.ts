import { askSchedule, isSchedule } from '../../policies/ask.js';
import type { Policy } from '../../policies/interfaces.js';
import { formatInstant } from '../../time/instant.js';
import { MINUTE, SECOND } from '../../time/units.js';
import { type HistoryEntry, type StoredEntry, toHistoryEntry } from '../records/history.js';
import type { Standing } from '../records/progress.js';
import { type Era, holdOn, rulesOf, type Spec } from '../records/spec.js';
import type { Subject } from './job-info.js';

export type ExplanationReason =
  | 'ran'
  | 'running'
  | 'pending'
  | 'noSlot'
  | 'paused'
  | 'disabled'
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
  readonly now: number;
}

const FORGOTTEN = 'The records no longer reach back that far.';
const STILL_OPEN = 'has not ended: it is still going, or its process has died and no other has taken over yet.';
const ENDINGS = {
  succeeded: 'succeeded',
  failed: 'failed',
  timedOut: 'timed out',
  interrupted: 'was interrupted',
  missed: '',
};

function answer(reason: ExplanationReason, message: string, entry?: StoredEntry): Explanation {
  return { reason, message, entry: entry ? toHistoryEntry(entry) : null };
}

/** Undefined if that era is no longer kept. */
function eraAt(spec: Spec, time: number): Era | undefined {
  return [...spec.past, { from: spec.since, policy: spec.policy, hold: holdOn(spec) }].findLast(
    ({ from }) => from <= time,
  );
}

function isForgotten({ recorded }: Standing, history: readonly StoredEntry[], time: number): boolean {
  const oldest = history.at(-1);
  return recorded > history.length && time < (oldest?.startTime ?? oldest?.scheduledTime ?? Infinity);
}

function explainUnrunSlot(evidence: Evidence, slot: number): Explanation {
  const { spec, standing, progress, history, timerHistory, now } = evidence;
  const isSpent =
    standing.position.triggerCount >= rulesOf(spec).maxCount && slot > (standing.position.lastTriggerTime ?? -Infinity);
  if (isSpent || (progress.end !== null && slot >= progress.end.time))
    return answer('finished', 'The job had finished by then.');
  if (slot > now) return answer('pending', 'That slot has not come yet.');

  const missed = timerHistory.find(
    ({ scheduledTime, until }) => until !== undefined && scheduledTime <= slot && slot <= until,
  );
  const inTheWay = timerHistory.find(
    ({ startTime, endTime, outcome }) =>
      outcome !== 'interrupted' && (startTime ?? Infinity) < slot && slot <= (endTime ?? -Infinity),
  );
  if (missed?.reason === 'overlap' || inTheWay)
    return answer('stillRunning', 'An earlier run was still going, or waiting its turn.', missed ?? inTheWay);
  if (progress.run !== null && progress.run.startTime < slot)
    return answer('stillRunning', `An earlier run ${STILL_OPEN}`);
  if (missed?.reason === 'catchUpLimit')
    return answer('down', 'The job had fallen further behind than its catchUpLimit.', missed);
  if (missed) return answer('down', 'The process was down, asleep or blocked, so the slot was missed.', missed);
  if (isForgotten(standing, history, slot) || isForgotten(progress, timerHistory, slot))
    return answer('forgotten', FORGOTTEN);
  if (slot >= (progress.position.next ?? Infinity) && now - slot < SECOND)
    return answer('pending', 'That slot is about to run.');
  return answer('down', 'No process that could run the job was up and free to take that slot.');
}

/** A time on a whole minute stands for all of that minute, since people ask about "09:00" and not 09:00:07.250. */
export function explain(evidence: Evidence, time: number): Explanation {
  const { spec, standing, timedBy, progress, history, timerHistory } = evidence;
  const width = [MINUTE, SECOND].find((unit) => time % unit === 0) ?? 1;
  const isWithin = (slot: number | null): slot is number => slot !== null && slot >= time && slot < time + width;
  const isAdded = time + width > spec.addedAt;
  const [era, timerEra] = [spec, timedBy].map((owner) => eraAt(owner, Math.max(time, spec.addedAt)));
  const policy =
    timerEra && (timedBy.policy && timerEra.policy?.equals(timedBy.policy) ? evidence.policy : timerEra.policy?.policy);
  const schedule = policy && isSchedule(policy) ? policy : null;
  const following = schedule
    ? askSchedule(schedule, isAdded ? Math.max(time - 1, spec.addedAt) : time - 1)
    : progress.position.next;
  const scheduled = isWithin(following) ? following : null;

  const isAsked = (slot: number): boolean => (schedule && scheduled !== null ? slot === scheduled : isWithin(slot));
  const ran = history.find(({ outcome, scheduledTime }) => outcome !== 'missed' && isAsked(scheduledTime));
  if (standing.run !== null && isAsked(standing.run.slot)) return answer('running', `That run ${STILL_OPEN}`);
  if (ran)
    return answer('ran', `It started at ${formatInstant(ran.startTime ?? time)} and ${ENDINGS[ran.outcome]}.`, ran);
  if (!isAdded || (scheduled === null && time <= spec.addedAt))
    return answer('notAdded', `The job was not added until ${formatInstant(spec.addedAt)}.`);
  if (era === undefined || timerEra === undefined) return answer('forgotten', FORGOTTEN);

  const slot = scheduled ?? (schedule ? null : timerHistory.map(({ scheduledTime }) => scheduledTime).find(isWithin));
  const [own, timers] = [spec, timedBy].map(
    (owner) => eraAt(owner, Math.max(slot ?? time, spec.addedAt))?.hold ?? null,
  );
  const hold = own ?? timers ?? null;
  if (hold !== null && (!schedule || scheduled !== null))
    return answer(hold, `The ${own ? spec.declared.kind : 'group'} was ${hold}.`);
  if (typeof slot === 'number') return explainUnrunSlot(evidence, slot);
  // A timer has no slots but those on record, so a wait or a run that spans the time is the answer.
  const spanning = schedule
    ? undefined
    : timerHistory.find(({ scheduledTime, endTime }) => scheduledTime < time && time < (endTime ?? 0));
  if (spanning)
    return time < (spanning.startTime ?? 0)
      ? answer('down', 'The job was overdue, and ran later.', spanning)
      : answer('stillRunning', 'An earlier run was still going.', spanning);
  if (
    !schedule &&
    (progress.run !== null || (following ?? Infinity) < time) &&
    time <= evidence.now &&
    time > (progress.run?.slot ?? -Infinity)
  ) {
    return explainUnrunSlot(evidence, time);
  }
  if (!schedule && isForgotten(progress, timerHistory, time)) return answer('forgotten', FORGOTTEN);
  return answer(
    'noSlot',
    `That was not one of its times.${schedule && following !== null ? ` The next was ${formatInstant(following)}.` : ''}`,
  );
}
