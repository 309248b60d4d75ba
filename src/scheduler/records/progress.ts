// How far a job has got. It is plain data, written only by the process whose turn it is.
import { newPosition, type Position } from '../../runs/position.js';
import type { RunTrigger } from './history.js';
import type { Request, Spec } from './spec.js';

/** A run that has been claimed and has not ended. */
export interface OpenRun {
  readonly slot: number;
  readonly trigger: RunTrigger;
  /** What follows the job's name in `run.id`. */
  readonly key: string;
  readonly missedCount: number;
  /** The scheduler that opened it. */
  readonly openedBy: string;
  startTime: number;
  /** The attempts begun so far. */
  attempts: number;
  /** When the next attempt is due. Null while one is in flight, so a turn that finds null has found a crash. */
  resumeAt: number | null;
  /** How the last attempt failed, while a retry is awaited. */
  failure: 'failed' | 'timedOut' | null;
  isRerun: boolean;
}

export interface GroupRun extends OpenRun {
  /** The members still to run, in order. */
  waiting: string[];
  failedMembers: string[];
  isForOneMember: boolean;
}

/** The part of progress that a member has too. */
export interface Standing {
  /** The `id` of the spec that this belongs to. */
  readonly id: string;
  position: Position;
  run: OpenRun | null;
  /** How many history entries have ever been written. */
  recorded: number;
}

/** A question that the policy is still to be asked. */
export interface Question {
  readonly since: number;
  /** `first` is under a new policy. After a run, slots that passed during it are dropped. */
  readonly occasion: 'first' | 'afterRun' | 'other';
  /** Set after an async policy's fault. */
  readonly notBefore?: number;
}

export interface End {
  readonly time: number;
  readonly reason: 'policy' | 'maxCount' | 'fault';
  /** For a fault, the scheduler that met it. Another may have mended code, and tries again. */
  readonly seenBy?: string;
}

export interface Progress extends Standing {
  /** The spec's `era` and `policyEra` that the position was planned under. */
  era: number;
  policyEra: number;
  question: Question | null;
  end: End | null;
  /** The request being served or last served, and how many of its slots have been taken. */
  request: number;
  requestSlots: number;
  lastTrigger: RunTrigger | null;
  /** For a group. Pairs, since any text can be a name. */
  members: [name: string, standing: Standing][] | null;
}

export interface Stored {
  readonly spec: Spec;
  readonly progress: Progress | null;
}

export function progressOf({ spec, progress }: Stored): Progress {
  if (progress?.id === spec.id)
    return Object.assign(progress, { position: { ...newPosition(), ...progress.position } });
  return {
    id: spec.id,
    position: newPosition(),
    run: null,
    recorded: 0,
    era: 0,
    policyEra: 0,
    question: null,
    end: null,
    request: 0,
    requestSlots: 0,
    lastTrigger: null,
    members: null,
  };
}

export function memberStanding(group: Progress | null, member: Spec): Standing {
  const standing = group?.members?.find(([name]) => name === member.name)?.[1];
  return standing?.id === member.id ? standing : { id: member.id, position: newPosition(), run: null, recorded: 0 };
}

/** The slots of a request that have not been taken. */
export function slotsLeft(request: Request, progress: Progress): number {
  if (request.number < progress.request) return 0;
  return request.slots.length - (request.number === progress.request ? progress.requestSlots : 0);
}

export function nextRequest(spec: Spec, progress: Progress): Request | undefined {
  return spec.requests.length === 0 ? undefined : spec.requests.find((request) => slotsLeft(request, progress) > 0);
}

export function newRun(
  claim: Pick<OpenRun, 'slot' | 'trigger' | 'key' | 'missedCount'>,
  openedBy: string,
  now: number,
): OpenRun {
  const { slot, trigger, key, missedCount } = claim;
  return {
    slot,
    trigger,
    key,
    missedCount,
    openedBy,
    startTime: now,
    attempts: 0,
    resumeAt: now,
    failure: null,
    isRerun: false,
  };
}
