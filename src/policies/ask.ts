// Every question to a policy goes through here, so that a user's own is held to the contract in one place.
import { hasMethod, invalid, isDate, isThenable } from '../errors/checks.js';
import { InvalidArgumentError, PolicyFaultError, SearchLimitError } from '../errors/errors.js';
import { messageOf, show } from '../errors/show.js';
import { isTime, toIso } from '../time/instant.js';
import type { ISchedule, Policy, TriggerContext } from './interfaces.js';

/** A slot in epoch milliseconds, or null if the policy has ended. */
export type Answer = number | null;

export interface Question {
  readonly triggerCount: number;
  readonly lastTime: number;
  readonly context: TriggerContext;
}

/** Whether a policy is a schedule, and so can be combined with others. */
export function isSchedule(policy: Policy): policy is ISchedule {
  return typeof (policy as Partial<ISchedule>).nextAfter === 'function';
}

export function checkPolicy(what: string, policy: unknown): void {
  if (hasMethod(policy, 'calcNextTime')) return;
  if (hasMethod(policy, 'nextAfter'))
    throw new InvalidArgumentError(`${what} has only nextAfter. Pass that function to defineSchedule().`);
  if (typeof policy === 'string') {
    throw new InvalidArgumentError(
      `${what} must be a policy, not the text ${show(policy)}. Wrap it in cron(), every() or parsePolicy().`,
    );
  }
  throw invalid(what, 'an object with a calcNextTime method, such as cron(…) or new TimerTriggerPolicy(…)', policy);
}

function threw(cause: unknown): Error {
  return cause instanceof PolicyFaultError || cause instanceof SearchLimitError
    ? cause
    : new PolicyFaultError(`The policy threw: ${messageOf(cause)}`, { cause });
}

export function askSchedule(schedule: ISchedule, time: number): Answer {
  let answer: unknown;
  try {
    answer = schedule.nextAfter(time);
  } catch (cause) {
    throw threw(cause);
  }
  if (answer === null || (isTime(answer) && answer > time && Number.isInteger(answer))) return answer;
  throw new PolicyFaultError(
    `nextAfter(${time}) gave ${show(answer)}. It must give a later whole number of epoch milliseconds, or null.`,
  );
}

/** Whether an answer fails to move past the policy's previous slot. */
export function isRepeat(slot: number, previousSlot: number | null, lastTime: number): boolean {
  // A `lastTime` before the previous slot means that the clock was set back, which is not the policy's fault.
  return previousSlot !== null && slot <= previousSlot && lastTime >= previousSlot;
}

export function previousSlotOf({ context }: Question): number | null {
  return context.previousSlot?.getTime() ?? null;
}

/** A run that took no time leaves `lastTime` on its slot, so an answer of "at once" is that slot again. */
export function meansAtOnce(slot: Answer, previousSlot: number | null, lastTime: number): boolean {
  return slot === previousSlot && slot === Math.floor(lastTime);
}

function notForward(slot: number, previousSlot: number): PolicyFaultError {
  return new PolicyFaultError(
    `calcNextTime gave ${toIso(slot)}, which is not after its previous slot, ${toIso(previousSlot)}. ` +
      'It must move forward, or give null to end.',
  );
}

function takeAnswer(answer: unknown, policy: Policy, question: Question, isSecond: boolean): Answer | Promise<Answer> {
  if (answer === null) return null;
  const slot = isDate(answer) ? answer.getTime() : NaN;
  if (Number.isNaN(slot))
    throw new PolicyFaultError(`calcNextTime gave ${show(answer)}. It must give a valid Date, or null.`);
  const { lastTime, context } = question;
  const previousSlot = previousSlotOf(question);
  if (previousSlot === null || !isRepeat(slot, previousSlot, lastTime)) return slot;
  if (meansAtOnce(slot, previousSlot, lastTime)) return askPolicy(policy, { ...question, lastTime: slot + 1 }, true);
  // A policy that reads the clock itself says the same until the clock has moved. The caller waits for that.
  if (isSecond && slot === previousSlot) return slot;
  // A failed run has left its work undone, so the policy may ask for it again.
  if (context.consecutiveFailures > 0 && context.lastSlot?.getTime() === previousSlot) return slot;
  throw notForward(slot, previousSlot);
}

/** Throws, or rejects, with a `PolicyFaultError`. */
export function askPolicy(policy: Policy, question: Question, isSecond = false): Answer | Promise<Answer> {
  let answer: unknown;
  try {
    answer = policy.calcNextTime(question.triggerCount, new Date(question.lastTime), question.context);
  } catch (cause) {
    throw threw(cause);
  }
  if (!isThenable(answer)) return takeAnswer(answer, policy, question, isSecond);
  const checked = Promise.resolve(answer).then(
    (resolved) => takeAnswer(resolved, policy, question, isSecond),
    (cause: unknown) => Promise.reject(threw(cause)),
  );
  // An answer that is no longer wanted must not end the process by failing.
  checked.catch(() => undefined);
  return checked;
}

/** For callers that cannot wait. `who` names the caller in the error that an async policy gets. */
export function askSyncPolicy(who: string, policy: Policy, question: Question): Answer {
  const answer = askPolicy(policy, question);
  if (typeof answer === 'number' && answer === previousSlotOf(question)) throw notForward(answer, answer);
  if (!(answer instanceof Promise)) return answer;
  throw new InvalidArgumentError(`${who} needs a synchronous policy, but this one's calcNextTime returned a promise.`);
}
