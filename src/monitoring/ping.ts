import { invalid, isRecord } from '../errors/checks.js';
import { show } from '../errors/show.js';
import type { GroupPass, HistoryEntry, Logger, SchedulerModule } from '../index.js';
import { remember } from './remember.js';
import { masked, readUrl, send, track } from './requests.js';

/** The URL of each job or group that has one: by its name, or from a function of its name. */
export type PingUrls = Readonly<Record<string, string>> | ((name: string) => string | undefined);

// Behind a server that is slow, the oldest are dropped.
const MOST_WAITING = 4;

function withEnding(url: URL, ending: string): URL {
  return ending === '' ? url : Object.assign(new URL(url), { pathname: url.pathname.replace(/\/?$/, ending) });
}

function toLookUp(urls: PingUrls): (name: string) => string | undefined {
  if (typeof urls === 'function') return urls;
  if (!isRecord(urls))
    throw invalid('What ping is given', "a map from jobs' names to URLs, or a function", typeof urls);
  const byName = new Map(Object.entries(urls));
  for (const [name, url] of byName) readUrl(`The ping of ${show(name)}`, url);
  return (name) => byName.get(name);
}

/** A run, or a group's pass, which has no id. */
type Pinged = GroupPass & { readonly id?: string };

const keyOf = ({ name, scheduledTime, id }: Pinged): string => id ?? `${name}\n${scheduledTime.getTime()}`;

/** Sends each job's pings in order, so that the start of a run cannot arrive after its end. */
class Pinger {
  private readonly waiting = new Map<string, URL[]>();
  /** The jobs whose last ping failed. Each is warned of again only after one has got through. */
  private readonly failing = new Set<string>();

  constructor(private readonly logger: Logger) {}

  ping(name: string, url: URL): void {
    const queue = this.waiting.get(name) ?? [];
    if (queue.push(url) > MOST_WAITING) queue.shift();
    if (this.waiting.has(name)) return;
    this.waiting.set(name, queue);
    track(this.sendAll(name, queue));
  }

  private async sendAll(name: string, queue: URL[]): Promise<void> {
    for (let url = queue.shift(); url !== undefined; url = queue.shift()) {
      const failure = await send(url);
      if (failure === null) this.failing.delete(name);
      else if (!this.failing.has(name)) {
        this.failing.add(name);
        const message = `job ${show(name)}: the ping to ${masked(url)} failed: ${failure}`;
        this.logger.warn({ job: name, kind: 'ping' }, message);
      }
    }
    this.waiting.delete(name);
  }
}

/** A module for a dead man's switch. It requests `URL/start` when a run begins, and `URL` or `URL/fail` when it ends. */
export function ping(urls: PingUrls): SchedulerModule {
  const urlOf = toLookUp(urls);
  return {
    name: 'ping',
    init(scheduler) {
      const pinger = new Pinger(scheduler.logger);
      // A reload may change or drop a job's URL, and the end of a run must go where its start went.
      const urlsOfRuns = new Map<string, string>();
      function request(name: string, url: string, ending: string): void {
        pinger.ping(name, withEnding(readUrl(`The ping of ${show(name)}`, url), ending));
      }
      function begun(run: Pinged): void {
        const url = urlOf(run.name);
        if (url === undefined) return;
        remember(urlsOfRuns, keyOf(run), url);
        request(run.name, url, '/start');
      }
      function ended(run: Pinged, { outcome }: HistoryEntry): void {
        const url = urlsOfRuns.get(keyOf(run)) ?? urlOf(run.name);
        if (url === undefined) return;
        urlsOfRuns.delete(keyOf(run));
        request(run.name, url, outcome === 'succeeded' ? '' : '/fail');
      }
      scheduler.on('beforeRun', begun);
      scheduler.on('afterRun', ended);
      scheduler.on('beforeGroup', begun);
      scheduler.on('afterGroup', ended);
    },
  };
}
