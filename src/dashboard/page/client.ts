import { systemClock } from '../../time/clock.js';

const base = `${location.pathname.replace(/\/$/, '')}/_api/`;
const token = new URLSearchParams(location.search).get('token');
const authorization: Record<string, string> = token === null ? {} : { authorization: `Bearer ${token}` };
export const hasToken = token !== null;
const TIMEOUT = 15_000;
// A change to many jobs takes a while.
const CHANGE_TIMEOUT = 120_000;

/** The server answered, and said no. Any other failure is a lost connection. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

async function send<Reply>(
  path: string,
  init: RequestInit,
  controller: AbortController,
  timeout: number,
): Promise<Reply> {
  const timer = systemClock.setTimeout(() => controller.abort(), timeout);
  try {
    const response = await fetch(base + path, {
      ...init,
      headers: { ...authorization, 'content-type': 'application/json' },
      signal: controller.signal,
      redirect: 'manual',
    });
    if (response.type === 'opaqueredirect' || !response.headers.get('content-type')?.includes('json')) {
      throw new Refusal('The server did not answer as the dashboard. You may need to reload, and sign in again.', 0);
    }
    const reply = (await response.json()) as Reply & { error?: string };
    if (response.ok) return reply;
    throw new Refusal(reply.error ?? response.statusText, response.status);
  } finally {
    systemClock.clearTimeout(timer);
  }
}

type Query = Partial<Record<string, string>>;

export function queryOf(query: Query): string {
  return new URLSearchParams(Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : []))).toString();
}

export function pathOf(call: string, query: Query = {}): string {
  return `${call}?${queryOf(query)}`;
}

export function get<Reply>(path: string, controller = new AbortController(), timeout = TIMEOUT): Promise<Reply> {
  return send(path, {}, controller, timeout);
}

export function post<Reply>(call: string, body: object): Promise<Reply> {
  return send(
    call,
    { method: 'POST', body: JSON.stringify(body) },
    new AbortController(),
    call === 'all' ? CHANGE_TIMEOUT : TIMEOUT,
  );
}

export function explainFailure(error: unknown): string {
  return error instanceof Refusal ? error.message : 'The server did not answer.';
}

/** A change whose answer was lost may have been made. */
export function explainUndone(error: unknown): string {
  return error instanceof Refusal
    ? `Not done. ${error.message}`
    : 'The server did not answer, so this may or may not have been done.';
}
