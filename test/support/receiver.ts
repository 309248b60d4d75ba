import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** A local server that notes each request. `statusFor` gives its answer, or null for none at all. */
export async function startReceiver(statusFor = () => 200) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    requests.push({ path: request.url, authorization: request.headers.authorization, ...(body && JSON.parse(body)) });
    const status = statusFor(requests.length);
    if (status !== null) response.writeHead(status).end();
  });
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const paths = () => requests.map(({ path }) => path);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, paths };
}
