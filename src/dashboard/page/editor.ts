import type { Job } from '../protocol.js';
import { explainFailure, post } from './client.js';
import { type Child, field, h, patch } from './dom.js';
import { scheduleFields } from './schedule-fields.js';
import type { Shell } from './view.js';

/** A modal form. It stays open, with what was typed, if `submit` fails. */
function openDialog(
  shell: Shell,
  title: string,
  content: Child,
  action: HTMLElement,
  submit: () => Promise<void>,
): void {
  const problem = h('p', { class: 'error', role: 'alert' });
  const buttons = h(
    'div',
    { class: 'actions' },
    h('button', { type: 'button', onclick: () => dialog.close() }, 'Cancel'),
    action,
  );
  const form = h(
    'form',
    { oninput: () => patch(problem) },
    h('h2', { id: 'dialog-title' }, title),
    content,
    problem,
    buttons,
  );
  const dialog: HTMLDialogElement = h(
    'dialog',
    { 'aria-labelledby': 'dialog-title', onclose: () => dialog.remove() },
    form,
  );
  let isPending = false;
  form.onsubmit = (event) => {
    event.preventDefault();
    if (isPending) return;
    isPending = true;
    const refused = (error: unknown): void => {
      isPending = false;
      if (dialog.open) patch(problem, `Not done: ${explainFailure(error)}`);
      else shell.notify(`Not done: ${explainFailure(error)}`, true);
    };
    submit().then(() => dialog.close(), refused);
  };
  document.body.append(dialog);
  dialog.showModal();
}

export function openEditor({ name, policy }: Job, shell: Shell): void {
  const { element, read } = scheduleFields(policy, () => name);
  const note = h(
    'p',
    { class: 'muted' },
    'It applies from now, and lasts until the schedule in the code or settings changes.',
  );
  openDialog(shell, `Schedule of ${name}`, [element, note], h('button', { class: 'primary' }, 'Save'), async () => {
    await post('reschedule', { name, policy: read(), was: policy });
    shell.notify('The schedule is saved.');
    shell.refresh();
  });
}

export function openCreator(shell: Shell): void {
  const name = h('input', { required: true, autocomplete: 'off' });
  const handler = h(
    'select',
    {},
    shell.about.handlers.map((value) => h('option', { value }, value)),
  );
  const data = h('textarea', { class: 'code', rows: 2, spellcheck: 'false', placeholder: '{ "customer": 42 }' });
  const { element, read } = scheduleFields(null, () => name.value.trim());
  const content = [field('Name', name), field('Handler', handler), element, field('Data, as JSON (optional)', data)];
  openDialog(shell, 'New job', content, h('button', { class: 'primary' }, 'Create'), async () => {
    const job = { name: name.value.trim(), handler: handler.value, policy: read() };
    await post('create', { ...job, data: data.value.trim() === '' ? undefined : (JSON.parse(data.value) as unknown) });
    shell.notify('The job is created.');
    location.hash = `job=${encodeURIComponent(job.name)}`;
  });
}

export function confirmRemoval({ name, kind, handler }: Job, shell: Shell): void {
  const loss = kind === 'group' ? 'Its members and all their history go with it.' : 'Its history goes with it.';
  const comeback =
    handler === null &&
    ' If the code or settings still add it, it comes back at the next start. To stop it for good, pause it.';
  openDialog(
    shell,
    `Remove ${name}?`,
    h('p', {}, loss, comeback),
    h('button', { class: 'danger' }, 'Remove'),
    async () => {
      await post('remove', { name });
      shell.notify('The job is removed.');
      location.hash = '';
    },
  );
}
