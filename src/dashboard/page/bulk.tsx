// The actions on all the jobs that match a filter. Each shows their count first.
import type { VNode } from 'preact';
import type { BulkAction } from '../../operations/bulk-actions.js';
import { describeSurvey } from '../../operations/english.js';
import type { Survey } from '../../scheduler/queries/survey.js';
import { DAY } from '../../time/units.js';
import type { FilterTexts } from '../protocol.js';
import { explainFailure, pathOf, queryOf } from './client.js';
import { Dialog } from './dialog.js';
import { describeFilter } from './filters.js';
import { useShell } from './shell.js';
import { useLoad } from './use-load.js';

const WORDS: Record<BulkAction, { label: string; effect: string }> = {
  retry: {
    label: 'Run again',
    effect:
      'Each runs its latest failed or missed slot again, under the same id. One that is waiting to retry goes now. Cancelled runs are left as they are.',
  },
  pause: {
    label: 'Pause',
    effect:
      'They run no more slots until they are resumed. Runs in flight go on. A run that is waiting to retry ends as failed, and needs "Run again" afterwards.',
  },
  resume: { label: 'Resume', effect: 'The slots that passed during the pause do not run.' },
  cancel: {
    label: 'Cancel runs',
    effect:
      'Runs in flight are told to stop, and retries and waiting runs are dropped. A one-off whose run is cancelled is over. Slots that are not due yet still run; to call those off, use Pause or Remove.',
  },
  remove: {
    label: 'Remove',
    effect:
      'Their history goes with them, and this cannot be undone. Runs in flight go on, unless you cancel them first.',
  },
};

function BulkDialog({ action, filter }: { action: BulkAction; filter: FilterTexts }): VNode {
  const { change, version } = useShell();
  const { data, error } = useLoad<Survey>(pathOf('survey', filter), DAY, version);
  const { label, effect } = WORDS[action];
  const jobs = data ? describeSurvey(data) : 'jobs';
  return (
    <Dialog
      title={`${label}: ${jobs}`}
      action={`${label} ${action === 'cancel' ? 'of ' : action === 'retry' ? 'for ' : ''}${jobs}`}
      dismiss={action === 'cancel' ? 'Keep the runs' : undefined}
      isDangerous={action === 'remove'}
      isReady={Boolean(data?.count)}
      submit={() => change('all', { action, filter: queryOf(filter), shown: data?.digest })}
    >
      <p>This applies to all the jobs that match the filter ({describeFilter(filter)}), on every page.</p>
      <p>{effect}</p>
      {!data && <p class="muted">{error === null ? 'Counting them…' : explainFailure(error)}</p>}
    </Dialog>
  );
}

export function BulkButtons({ filter, label }: { filter: FilterTexts; label: string }): VNode | null {
  const { about, open } = useShell();
  if (about.readOnly) return null;
  return (
    <div class="actions bulk" role="group" aria-label={label}>
      {(Object.keys(WORDS) as BulkAction[]).map((action) => (
        <button
          key={action}
          class={action === 'remove' ? 'danger' : undefined}
          onClick={() => open(<BulkDialog action={action} filter={filter} />)}
        >
          {WORDS[action].label}…
        </button>
      ))}
    </div>
  );
}
