import { systemClock } from '../../time/clock.js';
import type { About } from '../protocol.js';
import { abandonReads, get, Refusal } from './client.js';
import { h, patch } from './dom.js';
import { display, LOCAL_ZONE } from './format.js';
import { jobView } from './job-view.js';
import { jobsView } from './jobs-view.js';
import { timelineView } from './timeline-view.js';
import type { Shell, View } from './view.js';

const RETRY_AFTER = 2000;
const NOTICE_LASTS = 5000;

const links = h('nav', { 'aria-label': 'Views' });
const live = h('span', { class: 'live' });
const banner = h('p', { class: 'banner', role: 'alert', hidden: true });
const notice = h('p', { class: 'notice', role: 'status' });
const main = h('main');
const zone = h(
  'select',
  { 'aria-label': 'Show times in' },
  [...new Set([LOCAL_ZONE, 'UTC', ...Intl.supportedValuesOf('timeZone')])].map((name) => h('option', {}, name)),
);
document.body.append(h('header', {}, h('strong', {}, 'Tickwright'), links, live, zone), banner, main, notice);

let about: About | undefined;
let view: View | undefined;
let refreshTimer: unknown;
let noticeTimer: unknown;
let isLoading = false;
let isStale = false;

function notify(message: string, isError = false): void {
  notice.classList.toggle('failed', isError);
  patch(notice, message);
  systemClock.clearTimeout(noticeTimer);
  noticeTimer = systemClock.setTimeout(() => patch(notice), isError ? 3 * NOTICE_LASTS : NOTICE_LASTS);
}

function showConnection(error: unknown): void {
  banner.hidden = error === null;
  live.classList.toggle('lost', error !== null);
  patch(live, error === null ? (about?.readOnly ? 'Live, read-only' : 'Live') : 'Not live');
  patch(
    banner,
    error !== null &&
      `${error instanceof Refusal ? error.message.replace(/\.?$/, '.') : 'The connection is lost.'} What is shown may be out of date. Trying again…`,
  );
}

function openView(shell: Shell): View {
  const route = new URLSearchParams(location.hash.slice(1));
  const name = route.get('job');
  const isTimeline = route.has('timeline');
  const opened = name !== null ? jobView(name, shell) : isTimeline ? timelineView(shell) : jobsView(shell);
  const link = (href: string, text: string, isCurrent: boolean): HTMLElement =>
    h('a', { href, 'aria-current': isCurrent && 'page' }, text);
  patch(links, link('#', 'Jobs', !isTimeline), link('#timeline', 'Timeline', isTimeline));
  document.title = `${opened.title} · Tickwright`;
  const hadFocus = main.contains(document.activeElement);
  main.replaceChildren(opened.element);
  if (hadFocus) main.querySelector('h1')?.focus();
  return opened;
}

/** One load at a time: keys typed meanwhile lead to one more, and not one each. */
async function load(): Promise<void> {
  let wait = RETRY_AFTER;
  try {
    about ??= await get<About>('about');
    const current = (view ??= openView({ about, refresh, notify }));
    const show = await current.load();
    if (!isStale) show();
    wait = current.interval;
    showConnection(null);
  } catch (error) {
    if (!isStale) showConnection(error);
  }
  isLoading = false;
  if (isStale) refresh();
  else refreshTimer = systemClock.setTimeout(() => document.hidden || refresh(), wait);
}

function refresh(): void {
  systemClock.clearTimeout(refreshTimer);
  isStale = isLoading;
  if (isLoading) return;
  isLoading = true;
  void load();
}

function navigate(): void {
  document.querySelector('dialog')?.close();
  abandonReads();
  view = about && openView({ about, refresh, notify });
  refresh();
}

zone.onchange = () => {
  display.zone = zone.value;
  navigate();
};
addEventListener('hashchange', navigate);
document.addEventListener('visibilitychange', () => document.hidden || refresh());
refresh();
