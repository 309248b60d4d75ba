import { askForNext } from '../../runs/planner.js';
import type { Change } from '../model/change.js';
import { type Reply, takeReply } from '../model/planning.js';
import type { Engine } from './engine.js';

/** Asks a policy of the user's own, outside any transaction: it may be slow, and it may keep state. */
export function askPolicy(engine: Engine, { job, policy }: Change): void {
  const { question, position } = job.progress;
  if (question === null || policy === null) return;
  const { token = 0 } = question;
  engine.openQuestions.add(token);
  const answer = (reply: Reply): void => {
    engine.openQuestions.delete(token);
    // After a stop, the next process to start asks again.
    if (engine.store.worker === question.worker)
      engine.results.send(job.name, (change) => takeReply(change, token, reply));
  };
  try {
    const slot = askForNext(policy, position, question.since);
    if (slot === null || typeof slot === 'number') answer({ slot });
    else
      slot.then(
        (slot) => answer({ slot }),
        (fault: unknown) => answer({ fault, mayPass: true }),
      );
  } catch (fault) {
    answer({ fault, mayPass: false });
  }
}
