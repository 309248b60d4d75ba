import { askForNext } from '../../runs/planner.js';
import type { Change } from '../model/change.js';
import { type Reply, takeReply } from '../model/planning.js';
import type { Committer } from './committer.js';

/** Asks the policies of the user's own, outside any transaction: one may be slow, and it may keep state. */
export class Questions {
  /** The tokens of the questions that have not yet been answered. */
  readonly open = new Set<number>();

  constructor(
    private readonly results: Pick<Committer, 'send'>,
    private readonly worker: () => string | null,
  ) {}

  ask({ job, policy }: Change): void {
    const { question, position } = job.progress;
    if (question === null || policy === null) return;
    const { token = 0 } = question;
    this.open.add(token);
    const answer = (reply: Reply): void => {
      this.open.delete(token);
      // After a stop, the next process to start asks again.
      if (this.worker() === question.worker) this.results.send(job.name, (change) => takeReply(change, token, reply));
    };
    try {
      const slot = askForNext(policy, position, question.since);
      if (slot instanceof Promise)
        slot.then(
          (slot) => answer({ slot }),
          (fault: unknown) => answer({ fault, mayPass: true }),
        );
      else answer({ slot });
    } catch (fault) {
      answer({ fault, mayPass: false });
    }
  }
}
