import { HTTPException } from 'hono/http-exception';
import { isRecord } from '../errors/checks.js';
import { messageOf } from '../errors/show.js';

const MAX_BYTES = 1_000_000;

const tooLarge = (): HTTPException =>
  new HTTPException(413, { message: 'The request is larger than the limit of 1 MB.' });

/** The request's JSON object. Bytes are counted as they come, since a length need not be declared. */
export async function readBody(request: Request): Promise<Record<string, unknown>> {
  if (request.bodyUsed) {
    const message =
      "The server read this request's body before the dashboard did. Under Hono, use c.req and not c.req.raw, both to read it and for dashboard.fetch.";
    throw new HTTPException(500, { message });
  }
  if (Number(request.headers.get('content-length')) > MAX_BYTES) throw tooLarge();
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (request.body ?? []) as AsyncIterable<Uint8Array>) {
    if ((size += chunk.length) > MAX_BYTES) throw tooLarge();
    chunks.push(chunk);
  }
  try {
    const body: unknown = JSON.parse(Buffer.concat(chunks).toString());
    if (isRecord(body)) return body;
    throw new Error('it is not an object');
  } catch (error) {
    throw new HTTPException(400, { message: `The request must be a JSON object: ${messageOf(error)}` });
  }
}
