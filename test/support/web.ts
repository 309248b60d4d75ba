// Builds and serves the programs in fixtures/app/web, with each tool's default settings.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { createServer as createViteServer } from 'vite';
import { onTestFinished } from 'vitest';

/** Serves each script at its path, and an empty page at any other. It gives the origin. */
export async function serveScripts(scripts) {
  const server = createServer(({ url }, response) => {
    response.setHeader('content-type', url in scripts ? 'text/javascript' : 'text/html');
    response.end(scripts[url] ?? '<!doctype html>');
  });
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

/** Vite's development server, which bundles the whole of each package and drops nothing. It gives the origin. */
export async function serveWithVite(app) {
  app.write(
    'web/index.html',
    '<!doctype html><link rel="icon" href="data:,"><script type="module" src="/edge.js"></script>',
  );
  const server = await createViteServer({
    root: join(app.folder, 'web'),
    configFile: false,
    logLevel: 'warn',
    server: { host: '127.0.0.1', port: 0 },
  });
  onTestFinished(() => server.close());
  await server.listen();
  return `http://127.0.0.1:${server.httpServer.address().port}`;
}
