import type { Job, JobDetail } from '../protocol.js';
import { explainFailure, get, post, Refusal } from './client.js';
import { type Child, field, h, patch } from './dom.js';
import { confirmRemoval, openEditor } from './editor.js';
import { badges, display, jobLink, moment, nextRun } from './format.js';
import { durationChart, historyTable } from './history.js';
import type { Shell, View } from './view.js';

function facts(job: Job): Child {
  const json = (value: unknown): Child =>
    value !== undefined && JSON.stringify(value) !== '{}' && h('pre', {}, JSON.stringify(value, null, 2));
  const rows: [string, Child][] = [
    ['Schedule', job.description],
    ['Next run', nextRun(job)],
    ['Last run', moment(job.lastTriggerTime)],
    ['Last success', moment(job.lastSuccessTime)],
    ['Runs', job.triggerCount.toLocaleString('en-GB')],
    ['Fault', job.state === 'faulted' && job.lastError?.message],
    ['Group', job.group !== null && jobLink(job.group)],
    ['Members', job.members.length > 0 && job.members.map((member, index) => [index > 0 && ', ', jobLink(member)])],
    ['Handler', job.handler],
    ['Options', json(job.options)],
    ['Data', json(job.data)],
  ];
  return h(
    'dl',
    {},
    rows.map(([label, value]) => value && [h('dt', {}, label), h('dd', {}, value)]),
  );
}

function actions(job: Job, shell: Shell): Child {
  const command = (call: string, done: string) => () =>
    post(call, { name: job.name })
      .then(
        () => shell.notify(done),
        (error: unknown) => shell.notify(explainFailure(error), true),
      )
      .then(shell.refresh);
  const isPaused = job.state === 'paused';
  return [
    h(
      'button',
      { onclick: isPaused ? command('resume', 'Resumed.') : command('pause', 'Paused.') },
      isPaused ? 'Resume' : 'Pause',
    ),
    h('button', { onclick: command('runNow', 'It will run as soon as it is free.') }, 'Run now'),
    job.kind !== 'member' && h('button', { onclick: () => openEditor(job, shell) }, 'Edit schedule'),
    h('button', { class: 'danger', onclick: () => confirmRemoval(job, shell) }, 'Remove'),
  ];
}

function whyForm(name: string): HTMLElement {
  const time = h('input', { required: true, placeholder: '09:00, or 2027-01-31 09:00', autocomplete: 'off' });
  const answer = h('p', { role: 'status' });
  const ask = (event: Event): void => {
    event.preventDefault();
    void get<{ message: string }>('why', { name, time: time.value, zone: display.zone })
      .then(({ message }) => message, explainFailure)
      .then((message) => patch(answer, message));
  };
  return h(
    'form',
    { onsubmit: ask },
    h('div', { class: 'inline' }, field(`Time in ${display.zone}`, time), h('button', {}, 'Explain')),
    answer,
  );
}

export function jobView(name: string, shell: Shell): View {
  const [state, buttons, summary, chart, history] = [
    h('span'),
    h('div', { class: 'actions' }),
    h('div'),
    h('div'),
    h('div'),
  ];
  const card = (title: string, ...content: Child[]): HTMLElement =>
    h('section', { class: 'card' }, h('h2', {}, title), content);
  const side = h('div', {}, card('Durations', chart), card('Why did it not run at…?', whyForm(name)));
  const body = h(
    'div',
    { hidden: true },
    h('div', { class: 'columns' }, card('Summary', summary), side),
    card('History', history),
  );
  const gone = h('p', { class: 'card empty', hidden: true }, 'There is no job of this name. It may have been removed.');

  function show(detail: JobDetail | null): void {
    body.hidden = detail === null;
    gone.hidden = detail !== null;
    patch(state, detail && badges(detail.job));
    patch(buttons, detail && !shell.about.readOnly && actions(detail.job, shell));
    if (detail === null) return;
    patch(summary, facts(detail.job));
    patch(chart, durationChart(detail.history));
    patch(history, historyTable(detail.history));
  }

  return {
    title: name,
    interval: 1500,
    element: h(
      'div',
      {},
      h('div', { class: 'toolbar heading' }, h('h1', { tabindex: -1 }, name), state, buttons),
      gone,
      body,
    ),
    async load() {
      const detail = await get<JobDetail>('job', { name }).catch((error: unknown) => {
        if (error instanceof Refusal && error.status === 404) return null;
        throw error;
      });
      return () => show(detail);
    },
  };
}
