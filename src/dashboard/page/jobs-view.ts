import type { JobList } from '../protocol.js';
import { get } from './client.js';
import { type Child, field, h, patch } from './dom.js';
import { openCreator } from './editor.js';
import { badges, jobLink, moment, nextRun, OUTCOME_NAMES } from './format.js';
import type { Shell, View } from './view.js';

const FILTERS = {
  All: {},
  Failing: { failing: 'true' },
  Paused: { state: 'paused' },
  Running: { state: 'running' },
  Disabled: { state: 'disabled' },
  Finished: { state: 'finished' },
};

// These outlast the view, so that coming back from a job finds the list as it was left.
let search = '';
let filter: keyof typeof FILTERS = 'All';
let cursors: string[] = [];

function row(job: JobList['jobs'][number]): HTMLElement {
  const cell = (label: string, ...content: Child[]): HTMLElement =>
    h('td', { 'data-label': label }, h('div', {}, content));
  const summary = `Recent outcomes, oldest first: ${job.recent.map((outcome) => OUTCOME_NAMES[outcome]).join(', ') || 'none'}`;
  const kind = job.kind === 'group' ? `group of ${job.members.length}` : job.group !== null && `in ${job.group}`;
  return h(
    'tr',
    { 'data-key': job.name },
    h('th', { scope: 'row' }, jobLink(job.name), kind && h('small', {}, kind)),
    cell('State', badges(job)),
    cell('Schedule', job.description),
    cell('Next', nextRun(job)),
    cell('Last', moment(job.lastTriggerTime)),
    cell(
      'Recent',
      h(
        'span',
        { class: 'strip', role: 'img', 'aria-label': summary },
        job.recent.map((outcome) => h('i', { class: outcome, title: OUTCOME_NAMES[outcome] })),
      ),
    ),
  );
}

export function jobsView({ about, refresh, notify }: Shell): View {
  const results = h('div', { class: 'card' });
  const pager = h('nav', { class: 'pager', 'aria-label': 'Pages' });
  const turnTo = (pages: string[]): void => {
    cursors = pages;
    scrollTo(0, 0);
    refresh();
  };
  const searchBox = h('input', { type: 'search', value: search, placeholder: 'Name' });
  const filterBox = h(
    'select',
    {},
    Object.keys(FILTERS).map((name) => h('option', { selected: name === filter }, name)),
  );
  searchBox.oninput = filterBox.onchange = () => {
    search = searchBox.value;
    filter = filterBox.value as typeof filter;
    turnTo([]);
  };
  const mayCreate = !about.readOnly && about.handlers.length > 0;
  const create = h('button', { class: 'primary', onclick: () => openCreator({ about, refresh, notify }) }, 'New job');

  function show({ jobs, cursor }: JobList): void {
    const head = h(
      'tr',
      {},
      ['Job', 'State', 'Schedule', 'Next', 'Last', 'Recent'].map((label) => h('th', { scope: 'col' }, label)),
    );
    const nothing = search === '' && filter === 'All' ? 'There are no jobs.' : 'No job matches.';
    patch(
      results,
      jobs.length === 0
        ? h('p', { class: 'empty' }, nothing)
        : h('table', { class: 'jobs' }, h('thead', {}, head), h('tbody', {}, jobs.map(row))),
    );
    pager.hidden = cursor === null && cursors.length === 0;
    // A disabled button would drop the keyboard's focus.
    const button = (label: string, pages: string[] | null): HTMLElement =>
      h('button', { 'aria-disabled': String(pages === null), onclick: () => pages && turnTo(pages) }, label);
    patch(
      pager,
      button('Previous', cursors.length > 0 ? cursors.slice(0, -1) : null),
      h('span', {}, `Page ${cursors.length + 1}`),
      button('Next', cursor === null ? null : [...cursors, cursor]),
    );
  }

  return {
    title: 'Jobs',
    interval: 2000,
    element: h(
      'div',
      {},
      h(
        'div',
        { class: 'toolbar' },
        h('h1', { tabindex: -1 }, 'Jobs'),
        field('Search', searchBox),
        field('Show', filterBox),
        mayCreate && create,
      ),
      results,
      pager,
    ),
    async load() {
      const list = await get<JobList>('jobs', { search, ...FILTERS[filter], cursor: cursors.at(-1) ?? '' });
      return () => show(list);
    },
  };
}
