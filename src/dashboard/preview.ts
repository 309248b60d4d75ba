import { HTTPException } from 'hono/http-exception';
import { readJsonText } from '../config/document.js';
import { isRecord } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import type { BuiltInPolicy } from '../policies/built-in.js';
import { describe } from '../policies/describe.js';
import { readPolicyData } from '../policies/json/from-json.js';
import { nextTimes } from '../policies/next-times.js';
import { withTimeLimit } from '../policies/time-limit.js';
import { noTimeAtAll } from '../runs/planner.js';
import { sleep } from '../time/clock.js';
import { checkZoneName } from '../time/zone-names.js';
import type { Preview } from './protocol.js';
import { readTypedPolicy } from '../operations/typed-policy.js';

export type WorkedOut = Pick<Preview, 'description' | 'times'> & { policy: BuiltInPolicy };

const MAX_LENGTH = 64_000;
const TIME_LIMIT = 100;
const MAX_WAITING = 8;

/** Works out typed policies one at a time, each within a time limit, with room between them for the scheduler's timers. */
export class Previewer {
  private last: Promise<unknown> = Promise.resolve();
  private waiting = 0;

  /** @param name - The job's, from which `H` is hashed. */
  async preview(data: unknown, name: string, now: Date): Promise<WorkedOut> {
    if (this.waiting >= MAX_WAITING)
      throw new HTTPException(429, { message: 'Too many schedules are being worked out. Try again.' });
    this.waiting++;
    const result = this.last.then(() => sleep(1)).then(() => withTimeLimit(TIME_LIMIT, () => workOut(data, name, now)));
    this.last = result.catch(() => undefined).then(() => this.waiting--);
    return result;
  }
}

function isWithin(data: unknown, length: number): boolean {
  try {
    return JSON.stringify(data ?? null).length <= length;
  } catch {
    return false;
  }
}

/** The editor sends plain data, `{ json, timeZone }` with that as it was typed, or `{ text }` with the options of `parsePolicy`. */
function readTyped(data: unknown, key: string, now: Date): BuiltInPolicy {
  if (isRecord(data) && 'json' in data)
    return readPolicyData(readJsonText(data.json), { key, timeZone: checkZoneName(data.timeZone) }, true);
  if (!isRecord(data) || !('text' in data)) return readPolicyData(data, { key }, true);
  const { text, ...options } = data;
  return readTypedPolicy(String(text), { key, ...options }, now.getTime());
}

function workOut(data: unknown, name: string, now: Date): WorkedOut {
  if (!isWithin(data, MAX_LENGTH))
    throw new InvalidArgumentError('A schedule typed here may have at most 64,000 characters.');
  const policy = readTyped(data, name, now);
  const times = nextTimes(policy, 5, now).map((time) => time.toISOString());
  if (times.length === 0) throw noTimeAtAll(now.getTime());
  return { policy, description: describe(policy), times };
}
