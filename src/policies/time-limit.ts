// A limit on the real time spent reading and asking a policy, for when its source cannot be trusted to be modest.
import { PolicyFaultError } from '../errors/errors.js';
import { systemClock } from '../time/clock.js';

let deadline: number | null = null;

export function withTimeLimit<Result>(limit: number, work: () => Result): Result {
  deadline = systemClock.now() + limit;
  try {
    return work();
  } finally {
    deadline = null;
  }
}

/** Called before each step of such work. */
export function checkTimeLimit(): void {
  if (deadline !== null && systemClock.now() > deadline)
    throw new PolicyFaultError('This schedule takes too long to work out. Make it simpler.');
}
