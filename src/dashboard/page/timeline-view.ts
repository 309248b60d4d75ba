import type { Timeline } from '../protocol.js';
import { get } from './client.js';
import { type Child, field, h, patch } from './dom.js';
import { clockTime, display, fullTime, jobLink } from './format.js';
import type { Shell, View } from './view.js';

const MARKS: Partial<Record<string, string>> = { o: 'succeeded', x: 'failed', m: 'missed', p: 'planned' };

function track({ from, now, step, totals }: Timeline, kind: string, label: string, shapes: Child): SVGElement {
  const x = (now - from) / step;
  const nowLine = h('line', { x1: x, x2: x, y1: 0, y2: 100 });
  return h(
    'svg',
    { class: kind, viewBox: `0 0 ${totals.length} 100`, preserveAspectRatio: 'none', role: 'img', 'aria-label': label },
    shapes,
    nowLine,
  );
}

function totalsRow(timeline: Timeline): Child {
  const { from, now, step, totals } = timeline;
  const most = Math.max(...totals, 1);
  const bars = totals.map((count, column) => {
    const [time, height] = [from + column * step, Math.max((count / most) * 100, 1.5)];
    const kind = time + step <= now ? 'past' : 'planned';
    return (
      count > 0 &&
      h(
        'rect',
        { class: kind, x: column, y: 100 - height, width: 0.85, height },
        h('title', {}, `${fullTime(time)}: ${count}`),
      )
    );
  });
  const label = h(
    'div',
    {},
    h('strong', {}, 'Jobs starting'),
    h('small', {}, `in each 10 minutes; at most ${Math.max(...totals).toLocaleString('en-GB')}`),
  );
  return [label, track(timeline, 'totals', `Jobs starting in each 10 minutes, at most ${most}`, bars)];
}

function laneRow(timeline: Timeline, { name, marks }: Timeline['lanes'][number]): Child {
  const stretches = [...marks.matchAll(/(\S)\1*/g)].map(({ 0: run, 1: mark = '', index }) =>
    h(
      'rect',
      { class: MARKS[mark], x: index, y: 20, width: run.length, height: 60 },
      h('title', {}, `${MARKS[mark] ?? ''}, from ${fullTime(timeline.from + index * timeline.step)}`),
    ),
  );
  return [
    h('div', { class: 'name' }, jobLink(name)),
    track(timeline, 'lane', `When ${name} ran and will run`, stretches),
  ];
}

function axis({ from, step, totals }: Timeline): Child {
  const ticks = Array.from({ length: 9 }, (_, index) => {
    const hours = (index - 4) * 6;
    return h(
      'span',
      {},
      clockTime(from + (index * (totals.length - 1) * step) / 8),
      h('small', {}, hours === 0 ? 'now' : `${hours > 0 ? '+' : '−'}${Math.abs(hours)} h`),
    );
  });
  return [h('div', { class: 'muted' }, display.zone), h('div', { class: 'axis' }, ticks)];
}

function pileUps({ busiest, from, step, totals }: Timeline): Child {
  if (busiest.length === 0) return h('p', { class: 'muted' }, 'No two jobs start within the same 10 minutes.');
  const items = busiest.map(({ column, names }) => {
    const count = totals[column] ?? 0;
    const rest = count > names.length && ` and ${(count - names.length).toLocaleString('en-GB')} more`;
    return h(
      'li',
      {},
      h('strong', {}, `${count.toLocaleString('en-GB')} jobs`),
      ` from ${fullTime(from + column * step)}: `,
      names.map((name, index) => [index > 0 && ', ', jobLink(name)]),
      rest,
    );
  });
  return h('ul', {}, items);
}

export function timelineView({ refresh }: Shell): View {
  const search = h('input', { type: 'search', placeholder: 'Name', oninput: refresh });
  const content = h('div', {}, h('p', { class: 'card empty' }, 'Working it out…'));

  function show(timeline: Timeline): void {
    const { lanes, jobCount, isPartial } = timeline;
    const legend = Object.values(MARKS).map((kind = '') => h('span', {}, h('i', { class: kind }), kind));
    const rows =
      lanes.length < jobCount &&
      `The rows are the first ${lanes.length} of the ${jobCount.toLocaleString('en-GB')} jobs counted. `;
    const note = h(
      'p',
      { class: 'muted' },
      rows,
      isPartial && 'There are more, which are not counted: search to narrow them down. ',
      'The past goes back only as far as each job’s history.',
    );
    patch(
      content,
      h('section', { class: 'card' }, h('h2', {}, 'Busiest in the next 24 hours'), pileUps(timeline)),
      h(
        'section',
        { class: 'card' },
        h(
          'div',
          { class: 'timeline' },
          totalsRow(timeline),
          axis(timeline),
          lanes.map((lane) => laneRow(timeline, lane)),
        ),
        h('p', { class: 'legend' }, legend),
        note,
      ),
    );
  }

  return {
    title: 'Timeline',
    interval: 15_000,
    element: h(
      'div',
      {},
      h('div', { class: 'toolbar' }, h('h1', { tabindex: -1 }, 'Timeline'), field('Search', search)),
      content,
    ),
    async load() {
      const timeline = await get<Timeline>('timeline', { search: search.value });
      return () => show(timeline);
    },
  };
}
