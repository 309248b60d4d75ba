import { systemClock } from '../../time/clock.js';

const base = `${location.pathname.replace(/\/$/, '')}/_api/`;
const token = new URLSearchParams(location.search).get('token');
const authorization: Record<string, string> = token === null ? {} : { authorization: `Bearer ${token}` };
const TIMEOUT = 15_000;

/** The server answered, and said no. Any other failure is a lost connection. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

const reads = new Set<AbortController>();

export function abandonReads(): void {
  for (const controller of reads) controller.abort();
}

async function send<Reply>(path: string, init: RequestInit): Promise<Reply> {
  const controller = new AbortController();
  if (init.method === undefined) reads.add(controller);
  const timer = systemClock.setTimeout(() => controller.abort(), TIMEOUT);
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
    reads.delete(controller);
  }
}

export function get<Reply>(call: string, query: Record<string, string> = {}): Promise<Reply> {
  return send(
    `${call}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value !== '')).toString()}`,
    {},
  );
}

export function post<Reply>(call: string, body: object): Promise<Reply> {
  return send(call, { method: 'POST', body: JSON.stringify(body) });
}

export function explainFailure(error: unknown): string {
  return error instanceof Refusal || error instanceof SyntaxError ? error.message : 'The server cannot be reached.';
}
