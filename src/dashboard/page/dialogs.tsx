import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Job } from '../protocol.js';
import { Dialog, useTexts } from './dialog.js';
import { toJson } from './format.js';
import { Field } from './parts.js';
import { useSchedule } from './schedule-fields.js';
import { useShell } from './shell.js';

const LASTS = 'It lasts until the code or the settings file changes the same thing.';

export function EditSchedule({ job: { name, policy: was } }: { job: Job }): VNode {
  const { change } = useShell();
  const { fields, policy } = useSchedule(was, name, false);
  return (
    <Dialog title={`Schedule of ${name}`} action="Save" submit={() => change('reschedule', { name, policy, was })}>
      {fields}
      <p class="muted">The change applies from now. {LASTS}</p>
    </Dialog>
  );
}

export function NewJob(): VNode {
  const { about, route, change } = useShell();
  const [texts, bind] = useTexts({ name: '', handler: about.handlers[0] ?? '', data: '' });
  const name = texts.name.trim();
  const { fields, policy } = useSchedule(null, name, true);
  const submit = (): Promise<void> => change('create', { ...texts, name, policy });
  return (
    <Dialog title="New job" action="Create" submit={submit} thenGoTo={route.to({ job: name })}>
      <Field label="Name">
        <input required autocomplete="off" {...bind('name')} />
      </Field>
      <Field label="Handler">
        <select {...bind('handler')}>
          {about.handlers.map((handler) => (
            <option key={handler} value={handler}>
              {handler}
            </option>
          ))}
        </select>
      </Field>
      {fields}
      <Field label="Data, as JSON (optional)">
        <textarea class="code" rows={2} spellcheck={false} placeholder='{ "customer": 42 }' {...bind('data')} />
      </Field>
    </Dialog>
  );
}

export function EditSettings({ job }: { job: Job }): VNode {
  const { change } = useShell();
  const [{ data, options }, bind] = useTexts({ data: toJson(job.data), options: toJson(job.options) });
  const body = {
    name: job.name,
    options,
    was: job.options,
    ...(data !== toJson(job.data) && { data, dataWas: job.data ?? null }),
  };
  const example = job.kind === 'group' ? '{ "missed": "skip" }' : '{ "timeout": "10m", "retry": { "attempts": 3 } }';
  return (
    <Dialog title={`Settings of ${job.name}`} action="Save" submit={() => change('update', body)}>
      {job.kind !== 'group' && !job.isDataHidden && (
        <Field label="Data, as JSON">
          <textarea class="code" rows={6} spellcheck={false} {...bind('data')} />
        </Field>
      )}
      <Field label="Options, as JSON" hint={`Such as ${example}. An option that you delete goes back to its default.`}>
        <textarea class="code" rows={6} spellcheck={false} {...bind('options')} />
      </Field>
      <p class="muted">The change applies from the next attempt. {LASTS}</p>
    </Dialog>
  );
}

export function Removal({ job: { name, kind, handler, running } }: { job: Job }): VNode {
  const { route, change } = useShell();
  const [cancelsRun, setCancelsRun] = useState(false);
  return (
    <Dialog
      title={`Remove ${name}?`}
      action="Remove"
      isDangerous
      submit={() => change('remove', { name, cancelsRun })}
      thenGoTo={route.to({})}
    >
      <p>
        {kind === 'group' ? 'Its members and all their history go with it.' : 'Its history goes with it.'}
        {handler === null &&
          ' If the code or settings still add it, it comes back at the next start. To stop it for good, pause it.'}
      </p>
      {running && (
        <label class="check">
          <input
            type="checkbox"
            checked={cancelsRun}
            onChange={({ currentTarget }) => setCancelsRun(currentTarget.checked)}
          />
          Also cancel its run in flight, which otherwise goes on to its end
        </label>
      )}
    </Dialog>
  );
}
