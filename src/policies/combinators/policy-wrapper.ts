import { toDate } from '../../time/instant.js';
import { type Answer, askPolicy, isRepeat, previousSlotOf, type Question } from '../ask.js';
import { BuiltInPolicy } from '../built-in.js';
import type { Policy, TriggerContext } from '../interfaces.js';

const FIRST_CONTEXT: TriggerContext = { lastSlot: null, previousSlot: null, lastError: null, consecutiveFailures: 0 };

export type Reply = Answer | Promise<Answer>;

/** A policy made from another. It is relative, and async, if that one is. */
export abstract class PolicyWrapper extends BuiltInPolicy {
  readonly #inner: Policy;

  constructor(inner: Policy) {
    super();
    this.#inner = inner;
  }

  get relative(): boolean {
    return this.#inner.relative ?? false;
  }

  protected get inner(): Policy {
    return this.#inner;
  }

  protected abstract reply(question: Question): Reply;

  /** @param adjust - Is given each new slot. One that is repeated after a failed run has been adjusted already. */
  protected askInner(question: Question, adjust: (slot: number) => Reply, allowsRepeat = true): Reply {
    const adjustIfNew = (slot: Answer): Reply => {
      if (slot === null) return null;
      if (!isRepeat(slot, previousSlotOf(question), question.lastTime)) return adjust(slot);
      return allowsRepeat ? slot : null;
    };
    const answer = askPolicy(this.#inner, question);
    return answer instanceof Promise ? answer.then(adjustIfNew) : adjustIfNew(answer);
  }

  calcNextTime(triggerCount: number, lastTime: Date, context = FIRST_CONTEXT): Date | null {
    const reply = this.reply({ triggerCount, lastTime: lastTime.getTime(), context });
    // The overloads of `between` and `jitter` give an async wrapper its true type.
    return reply instanceof Promise ? (reply.then(toDate) as never) : toDate(reply);
  }
}
