import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { checkInteger, checkName, checkOptions } from '../errors/checks.js';
import { messageOf } from '../errors/show.js';
import { InvalidArgumentError, type Scheduler } from '../index.js';
import type { PrometheusModule } from './prometheus.js';

export interface MonitoringOptions {
  /** Default: any free one. */
  port?: number;
  /** Default: `127.0.0.1`. Nothing is asked of a caller, and the metrics hold the names of jobs. */
  host?: string;
  /** One of the scheduler's modules. Without it there is no `/metrics`. */
  metrics?: PrometheusModule;
}

export interface ServedMonitoring {
  readonly url: string;
  readonly close: () => Promise<void>;
}

interface Answer {
  readonly status: number;
  readonly type: string;
  readonly body: string;
}

/** A job's own trouble is left out, since restarting the process would not mend it. */
async function healthOf(scheduler: Scheduler): Promise<Answer> {
  const { started, storeReachable } = await scheduler.health();
  const body = `${JSON.stringify({ started, storeReachable })}\n`;
  return { status: started && storeReachable ? 200 : 503, type: 'application/json', body };
}

async function answerTo(path: string | undefined, scheduler: Scheduler, metrics?: PrometheusModule): Promise<Answer> {
  if (path === '/healthz') return healthOf(scheduler);
  if (path === '/metrics' && metrics) return { status: 200, type: metrics.contentType, body: await metrics.text() };
  return { status: 404, type: 'text/plain', body: 'There is nothing here. Try /healthz or /metrics.\n' };
}

/** Serves `/healthz`, which says whether this process is running jobs and can reach its store, and `/metrics`. */
export async function serveMonitoring(
  scheduler: Scheduler,
  options: MonitoringOptions = {},
): Promise<ServedMonitoring> {
  checkOptions('serveMonitoring', options, ['port', 'host', 'metrics']);
  const port = checkInteger('port', options.port ?? 0, 0, 65_535);
  const host = checkName('host', options.host ?? '127.0.0.1');
  const server = createServer((request, response) => {
    answerTo(request.url?.split('?')[0], scheduler, options.metrics).then(
      ({ status, type, body }) => response.writeHead(status, { 'content-type': type }).end(body),
      () => response.writeHead(500).end(),
    );
  });
  await once(server.listen(port, host), 'listening').catch((cause: unknown) => {
    throw new InvalidArgumentError(`Monitoring cannot listen on port ${port}: ${messageOf(cause)}`, { cause });
  });
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}
