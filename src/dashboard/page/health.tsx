import type { VNode } from 'preact';
import { labelOfCount, NO_PROBLEMS } from '../../operations/english.js';
import type { Health } from '../../scheduler/queries/health.js';
import type { HealthProblem, ProblemKind } from '../../scheduler/queries/problems.js';
import { fullTime, number } from './format.js';
import { Badge, JobLink } from './parts.js';
import { useShell } from './shell.js';

const TONES = { failing: 'failed', running: 'running', paused: 'paused', disabled: 'disabled' } as const;
const KINDS: Record<ProblemKind, string> = {
  overdue: 'overdue',
  overrunning: 'overrunning',
  noHandler: 'no code',
  faulted: 'faulted',
  stale: 'stale',
};
// These are the bounds that `health()` documents.
const [MAX_COUNT, MAX_OF_A_KIND] = [1000, 100];
const INSTANT = /\d{4}-\d\d-\d\dT[\d:.]+Z/g;

function Problem({ problem: { name, message } }: { problem: HealthProblem }): VNode {
  const { zone } = useShell();
  return (
    <span>
      <JobLink name={name} />: {message.replace(INSTANT, (time) => (Date.parse(time) ? fullTime(time, zone) : time))}
    </span>
  );
}

function ProblemsOfKind({ label, problems }: { label: string; problems: HealthProblem[] }): VNode | null {
  const [first, ...rest] = problems;
  if (first === undefined) return null;
  return (
    <li>
      <Badge tone="failed">{label}</Badge>
      <div>
        <Problem problem={first} />
        {rest.length > 0 && (
          <details>
            <summary>
              {problems.length >= MAX_OF_A_KIND && 'At least '}
              {rest.length} more
            </summary>
            {rest.map((problem) => (
              <p key={problem.name}>
                <Problem problem={problem} />
              </p>
            ))}
          </details>
        )}
      </div>
    </li>
  );
}

export function HealthSummary({ health: { storeError, counts, problems } }: { health: Health }): VNode {
  const { route } = useShell();
  if (storeError !== null) return <p class="card error">{storeError}</p>;
  return (
    <section class="card health" aria-label="Health">
      <div class="counts">
        {(Object.keys(TONES) as (keyof typeof TONES)[]).map((name) => (
          <a key={name} href={route.to({ show: name })} class={counts[name] > 0 ? TONES[name] : 'past'}>
            <strong>
              {number(counts[name])}
              {counts[name] >= MAX_COUNT && '+'}
            </strong>{' '}
            {labelOfCount(name)}
          </a>
        ))}
        {problems.length === 0 && <span class="muted">{NO_PROBLEMS}</span>}
      </div>
      {problems.length > 0 && (
        <ul class="problems">
          {Object.entries(KINDS).map(([kind, label]) => (
            <ProblemsOfKind key={kind} label={label} problems={problems.filter((problem) => problem.kind === kind)} />
          ))}
        </ul>
      )}
    </section>
  );
}
