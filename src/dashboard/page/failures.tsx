import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { counted } from '../../operations/english.js';
import type { Failures } from '../protocol.js';
import { BulkButtons } from './bulk.js';
import { ofHandler } from './filters.js';
import { number } from './format.js';
import { useShell } from './shell.js';

const SHOWN_AT_FIRST = 4;

function Group({ group, isPartial }: { group: Failures['groups'][number]; isPartial: boolean }): VNode {
  const { route } = useShell();
  const { handler, cause, count, paused, inProgress, names } = group;
  const filter = { ...ofHandler(handler), cause };
  const jobs = `${isPartial ? 'At least ' : ''}${counted(count, 'job')}${handler === null ? '' : ` of ${handler}`}`;
  return (
    <li>
      <div>
        <a href={route.to(filter)}>{jobs}</a>: <span class="error">{cause}</span>
        <small>
          {names.join(', ')}
          {count > names.length && ' and more'}
          {paused > 0 && <strong> · {number(paused)} paused</strong>}
          {inProgress > 0 && <strong> · {number(inProgress)} in progress</strong>}
        </small>
      </div>
      <BulkButtons filter={filter} label={`Act on ${jobs}: ${cause}`} />
    </li>
  );
}

export function FailuresByCause({ failures: { groups, isPartial } }: { failures: Failures }): VNode | null {
  const [showsAll, setShowsAll] = useState(false);
  if (groups.length === 0) return null;
  const shown = showsAll ? groups.slice(0, 100) : groups.slice(0, SHOWN_AT_FIRST);
  const hidden = counted(groups.length - shown.length, 'rarer cause');
  return (
    <section class="card" aria-label="Failures by cause">
      <h2>Failures by cause</h2>
      <ul class="causes">
        {shown.map((group) => (
          <Group key={`${group.handler ?? ''}\n${group.cause}`} group={group} isPartial={isPartial} />
        ))}
      </ul>
      {groups.length > shown.length &&
        (showsAll ? (
          <p class="muted">This leaves out {hidden}.</p>
        ) : (
          <button onClick={() => setShowsAll(true)}>Show {hidden}</button>
        ))}
      {isPartial && (
        <p class="muted">These are from the first 5,000 failing jobs by name. An action counts them all.</p>
      )}
    </section>
  );
}
