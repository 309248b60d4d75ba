import type { Entry } from '../protocol.js';
import { type Child, h } from './dom.js';
import { badge, fullTime, OUTCOME_NAMES, span } from './format.js';

const CHART_BARS = 60;
const MISSED_BECAUSE = {
  late: 'the process was down or late',
  overlap: 'an earlier run was still going',
  catchUpLimit: 'it was too far behind',
  change: 'the schedule changed',
  paused: 'the job was paused or disabled',
  shutdown: 'it was shut down',
};

const durationOf = ({ startTime, endTime }: Entry): number =>
  Math.max(Date.parse(endTime ?? '') - Date.parse(startTime ?? ''), 0);

export function durationChart(history: readonly Entry[]): Child {
  // An interrupted run's end is when that was discovered, which says nothing of how long it ran.
  const runs = history
    .filter(({ outcome }) => outcome !== 'missed' && outcome !== 'interrupted')
    .slice(0, CHART_BARS)
    .reverse();
  if (runs.length === 0) return h('p', { class: 'empty' }, 'It has not run yet.');
  const durations = runs.map(durationOf);
  const longest = Math.max(...durations, 1);
  const summary = `Last ${runs.length} run${runs.length === 1 ? '' : 's'}: median ${span(durations.toSorted((a, b) => a - b)[(runs.length - 1) >> 1] ?? 0)}, longest ${span(Math.max(...durations))}`;
  const bars = runs.map((run, index) => {
    const height = Math.max((durationOf(run) / longest) * 100, 2);
    const label = h(
      'title',
      {},
      `${fullTime(run.scheduledTime)}: ${OUTCOME_NAMES[run.outcome]} in ${span(durationOf(run))}`,
    );
    return h('rect', { class: run.outcome, x: index + 0.12, y: 100 - height, width: 0.76, height }, label);
  });
  const viewBox = `0 0 ${Math.max(runs.length, 24)} 100`;
  return [
    h('svg', { class: 'chart', viewBox, preserveAspectRatio: 'none', role: 'img', 'aria-label': summary }, bars),
    h('p', { class: 'muted' }, summary),
  ];
}

function detailOf({ error, reason, count, until, trigger, attempts }: Entry): Child {
  if (reason)
    return count === 1
      ? `Missed: ${MISSED_BECAUSE[reason]}.`
      : `${count ?? ''} slots up to ${fullTime(until ?? 0)}: ${MISSED_BECAUSE[reason]}.`;
  const notes = [
    trigger === 'runNow' && 'Run by hand',
    trigger === 'backfill' && 'Backfilled',
    attempts > 1 && `${attempts} attempts`,
  ].filter(Boolean);
  const failure =
    error &&
    (error.stack ? h('details', {}, h('summary', {}, error.message), h('pre', {}, error.stack)) : error.message);
  return [failure, notes.length > 0 && h('small', {}, notes.join(', '))];
}

export function historyTable(history: readonly Entry[]): Child {
  if (history.length === 0) return h('p', { class: 'empty' }, 'Nothing is on record.');
  const rows = history.map((entry) =>
    h(
      'tr',
      { 'data-key': `${entry.id ?? entry.scheduledTime} ${entry.startTime ?? ''}` },
      h('th', { scope: 'row' }, h('time', { datetime: entry.scheduledTime }, fullTime(entry.scheduledTime))),
      h('td', {}, badge(entry.outcome, OUTCOME_NAMES[entry.outcome])),
      h('td', {}, entry.outcome !== 'missed' && span(durationOf(entry))),
      h('td', {}, detailOf(entry)),
    ),
  );
  const head = h(
    'tr',
    {},
    ['Slot', 'Outcome', 'Took', 'Detail'].map((label) => h('th', { scope: 'col' }, label)),
  );
  return h('table', { class: 'history' }, h('thead', {}, head), h('tbody', {}, rows));
}
