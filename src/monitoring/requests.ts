// Requests to a URL that is a secret. No run waits for one, and no message holds more of the URL than its host.
import { unescape } from 'node:querystring';
import { InvalidArgumentError } from '../index.js';
import { realClock, sleep, within } from '../time/clock.js';
import { SECOND } from '../time/units.js';

const TRIES = 3;
const ANSWER_WITHIN = 10 * SECOND;
const RETRY_AFTER = SECOND;
const WAIT_FOR_DELIVERY = 5 * SECOND;

/** Work that has something left to send, each with the means to have it sent sooner. */
const pending = new Map<Promise<void>, () => void>();

export function readUrl(what: string, given: unknown): URL {
  const url = typeof given === 'string' && URL.canParse(given) ? new URL(given) : null;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  throw new InvalidArgumentError(`${what} must be a URL that starts with https:// or http://.`);
}

export const masked = ({ origin }: URL): string => `${origin}/***`;

/** Has `delivered` wait for the work, which must not reject. */
export function track(work: Promise<void>, hurry: () => void = () => undefined): void {
  pending.set(work, hurry);
  void work.then(() => pending.delete(work));
}

/**
 * Resolves when the pings and notifications so far have been sent, or after 5 seconds. Await it after `stop()` or
 * `runDue()`, if the process is about to be ended or frozen.
 */
export async function delivered(): Promise<void> {
  for (const hurry of pending.values()) hurry();
  await within(WAIT_FOR_DELIVERY, Promise.all(pending.keys()));
}

/** `fetch` refuses a URL that has a user name in it. */
function toRequest(given: URL, body: object | undefined): Request {
  const url = Object.assign(new URL(given), { username: '', password: '' });
  const headers = new Headers(body && { 'content-type': 'application/json' });
  const credentials = Buffer.from(unescape(`${given.username}:${given.password}`));
  if (credentials.length > 1) headers.set('authorization', `Basic ${credentials.toString('base64')}`);
  return new Request(url, { method: body ? 'POST' : 'GET', headers, body: body && JSON.stringify(body) });
}

async function sendOnce(request: Request): Promise<{ failure: string | null; mayPass: boolean }> {
  const timeout = new AbortController();
  const timer = realClock.setTimeout(() => timeout.abort(), ANSWER_WITHIN);
  try {
    const { ok, status, body } = await fetch(request, { signal: timeout.signal });
    await body?.cancel();
    return { failure: ok ? null : `it answered with status ${status}`, mayPass: status === 429 || status >= 500 };
  } catch (error) {
    // The error's message may hold the URL.
    const code = (error as { cause?: { code?: string } }).cause?.code ?? 'the request failed';
    return { failure: timeout.signal.aborted ? 'it did not answer' : code, mayPass: true };
  } finally {
    realClock.clearTimeout(timer);
  }
}

/** Makes a GET, or posts JSON. It does not reject, and gives why it failed, or null. */
export async function send(url: URL, body?: object): Promise<string | null> {
  for (let tries = 1; ; tries++) {
    const { failure, mayPass } = await sendOnce(toRequest(url, body));
    if (failure === null || !mayPass || tries === TRIES) return failure;
    await sleep(RETRY_AFTER * tries);
  }
}
