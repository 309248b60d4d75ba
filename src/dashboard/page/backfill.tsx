import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { counted } from '../../operations/english.js';
import { DAY, MINUTE } from '../../time/units.js';
import type { BackfillCount, Job } from '../protocol.js';
import { Dialog, useTexts } from './dialog.js';
import { inputTime } from './format.js';
import { Field } from './parts.js';
import { useShell } from './shell.js';
import { usePreview } from './use-preview.js';

function sayCount(found: BackfillCount | string | null): string {
  if (found === null || typeof found === 'string') return found ?? 'Counting the slots…';
  const overdue = found.isAtLeast ? ' The slots that are overdue now may run as well.' : '';
  return `${counted(found.count, 'slot')} will run.${overdue}`;
}

export function Backfill({ job: { name, addedTime } }: { job: Job }): VNode {
  const { about, zone, change } = useShell();
  // The field has no seconds, and the minute that has begun may hold a slot from before the job.
  const added = Math.ceil(Date.parse(addedTime) / MINUTE) * MINUTE;
  const [period, bind] = useTexts(() => ({
    from: inputTime(Math.min(Math.max(about.now - DAY, added), about.now), zone),
    until: inputTime(about.now, zone),
  }));
  const [force, setForce] = useState(false);
  const body = { name, ...period, zone, force };
  const isFilled = period.from !== '' && period.until !== '';
  const { answer, isCurrent } = usePreview<BackfillCount>('previewBackfill', isFilled ? body : null);
  const isCounted = isFilled && isCurrent && typeof answer !== 'string';
  return (
    <Dialog title={`Backfill ${name}`} action="Backfill" isReady={isCounted} submit={() => change('backfill', body)}>
      <p>This runs each past slot in the period that has not succeeded, oldest first. Times are in {zone}.</p>
      <Field
        label="From"
        hint={period.from < inputTime(addedTime, zone) ? 'This is before the job existed.' : undefined}
      >
        <input type="datetime-local" required {...bind('from')} />
      </Field>
      <Field label="Until">
        <input type="datetime-local" required {...bind('until')} />
      </Field>
      <label class="check">
        <input type="checkbox" checked={force} onInput={({ currentTarget }) => setForce(currentTarget.checked)} />
        Include slots that history no longer covers, though they may have succeeded
      </label>
      <p role="status" class={isCurrent && !isCounted ? 'error' : 'count'}>
        {isFilled ? sayCount(isCurrent ? answer : null) : 'Give a date and a time in both boxes.'}
      </p>
    </Dialog>
  );
}
