import type { ComponentChild, VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { systemClock } from '../../time/clock.js';
import type { About } from '../protocol.js';
import { hasToken, post, Refusal } from './client.js';
import { FILTER_KEYS } from './filters.js';
import { capitalised } from './format.js';
import { HandlersView } from './handlers-view.js';
import { JobView } from './job-view.js';
import { JobsView } from './jobs-view.js';
import { useRoute } from './route.js';
import { RunsView } from './runs-view.js';
import { type Shell, ShellContext } from './shell.js';
import { TimelineView } from './timeline-view.js';
import { useLoad } from './use-load.js';
import { findZone, LOCAL_ZONE, ZoneInput, ZoneList } from './zones.js';

// Together these notice a server that has gone silent within 5 seconds.
const ASK_EVERY = 1500;
const ANSWER_WITHIN = 3000;
const NOTICE_LASTS = 10_000;

/** Each but the first has a key of its name in the URL. */
const VIEWS = { jobs: JobsView, runs: RunsView, handlers: HandlersView, timeline: TimelineView };
const VIEW_NAMES = Object.keys(VIEWS) as (keyof typeof VIEWS)[];

function ignoreLinks(event: Event): void {
  if ((event.target as Element).closest('a')) event.preventDefault();
}

function Status({ about, isLost }: { about: About | undefined; isLost: boolean }): VNode {
  if (isLost) return <span class="live failed">Not live</span>;
  if (about === undefined) return <span class="live past">Connecting</span>;
  if (about.workers === null) return <span class="live failed">No answer from the store</span>;
  if (about.workers === 0) return <span class="live paused">Nothing will start</span>;
  return <span class="live succeeded">{about.readOnly ? 'Live, read-only' : 'Live'}</span>;
}

function Banner({ about, error }: { about: About | undefined; error: unknown }): VNode | null {
  if (error !== null) {
    return (
      <p class="banner" role="alert">
        {error instanceof Refusal && error.status !== 401 ? error.message : 'The connection is lost.'} What is shown may
        be out of date.{' '}
        {hasToken ? 'If the process has been restarted, open the new URL that it printed.' : 'Trying again…'}
      </p>
    );
  }
  if (about?.workers !== 0) return null;
  return (
    <p class="banner warning" role="alert">
      Nothing will start: every scheduler on this store is stopped, stopping or disabled.
    </p>
  );
}

export function App(): VNode {
  const asked = useRoute();
  const [version, setVersion] = useState(0);
  const [dialog, open] = useState<ComponentChild>(null);
  const [notice, setNotice] = useState({ message: '', isError: false });
  const { data: about, error } = useLoad<About>('about', ASK_EVERY, 0, ANSWER_WITHIN);
  const isLost = error !== null;
  // No other view can be loaded while the connection is lost, so the one that is shown stays.
  const kept = useRef(asked);
  if (!isLost) kept.current = asked;
  const route = kept.current;
  useLayoutEffect(() => open(null), [route.visit]);
  useEffect(() => {
    const timer = systemClock.setTimeout(
      () => notice.message && setNotice({ message: '', isError: false }),
      NOTICE_LASTS,
    );
    return () => systemClock.clearTimeout(timer);
  }, [notice]);

  const name = route.params.get('job');
  const view = VIEW_NAMES.find((each) => route.params.has(each)) ?? 'jobs';
  const View = VIEWS[view];
  const zone = findZone(asked.params.get('zone') ?? '') ?? LOCAL_ZONE;
  // The tab "Jobs" leads back to the list as it was left.
  const list = useRef(route.params);
  const isList = name === null && view === 'jobs';
  if (isList) list.current = route.params;
  const listKeys = [...FILTER_KEYS, 'after'].map((key) => [key, isList ? [] : list.current.getAll(key)] as const);
  document.title = `${name ?? capitalised(view)} · Tickwright`;

  const notify: Shell['notify'] = (message, isError = false) => setNotice({ message, isError });
  const change: Shell['change'] = async (call, body) => {
    const { message } = await post<{ message: string }>(call, body).finally(() => setVersion((old) => old + 1));
    notify(message);
  };
  return (
    <div class={isLost ? 'lost' : undefined} onClick={isLost ? ignoreLinks : undefined}>
      <header>
        <strong>Tickwright</strong>
        <nav aria-label="Views">
          {VIEW_NAMES.map((each) => (
            <a
              key={each}
              href={route.to(each === 'jobs' ? Object.fromEntries(listKeys) : { [each]: '1' })}
              aria-current={each === view ? 'page' : undefined}
            >
              {capitalised(each)}
            </a>
          ))}
        </nav>
        <Status about={about} isLost={isLost} />
        <ZoneInput label="Show times in" zone={zone} onChoose={(chosen) => route.replace({ zone: chosen })} />
        <ZoneList />
      </header>
      <Banner about={about} error={error} />
      {about && (
        <ShellContext.Provider value={{ about, route, zone, isLost, version, change, notify, open }}>
          <main>
            <fieldset disabled={isLost}>{name !== null ? <JobView key={name} name={name} /> : <View />}</fieldset>
          </main>
          {dialog}
        </ShellContext.Provider>
      )}
      <p class={notice.isError ? 'notice failed' : 'notice'} role="status">
        {notice.message}
      </p>
    </div>
  );
}
