// Small pieces that several views use. Preact makes strings into text alone, so nothing from a job is taken for markup.
import { cloneElement, type ComponentChildren, type VNode } from 'preact';
import { useId, useRef } from 'preact/hooks';
import { shownState } from '../../operations/shown-state.js';
import { summaryOf } from '../../scheduler/model/cause.js';
import type { ErrorData } from '../../scheduler/model/error-data.js';
import type { JobSummary } from '../protocol.js';
import { explainUndone, Refusal } from './client.js';
import { fullTime, span } from './format.js';
import { useShell } from './shell.js';

export function Field({ label, hint, children }: { label: string; hint?: string; children: VNode }): VNode {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {cloneElement(children, { id })}
      {hint && <small>{hint}</small>}
    </div>
  );
}

export function Card({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <section class="card">
      <h2>{title}</h2>
      {children}
    </section>
  );
}

/** Why a view could not be loaded. A lost connection has a banner of its own. */
export function LoadFailure({ error }: { error: unknown }): VNode | null {
  const { isLost } = useShell();
  if (error === null || isLost) return null;
  return (
    <p class="card error" role="alert">
      What is shown may be out of date. {error instanceof Refusal ? error.message : 'The server is slow to answer.'}
    </p>
  );
}

/** A button that makes one change. It does nothing while that is under way. */
export function ChangeButton({
  call,
  body,
  children,
}: {
  call: string;
  body: object;
  children: ComponentChildren;
}): VNode {
  const { change, notify } = useShell();
  const isPending = useRef(false);
  const act = (): void => {
    if (isPending.current) return;
    isPending.current = true;
    void change(call, body)
      .catch((error: unknown) => notify(explainUndone(error), true))
      .then(() => (isPending.current = false));
  };
  return <button onClick={act}>{children}</button>;
}

export function Time({ time }: { time: string }): VNode {
  return <time datetime={time}>{fullTime(time, useShell().zone)}</time>;
}

export function Moment({ time, otherwise = 'never' }: { time: string | null; otherwise?: string }): VNode {
  const { now } = useShell().about;
  if (time === null) return <span class="muted">{otherwise}</span>;
  const ahead = Math.round((Date.parse(time) - now) / 1000) * 1000;
  return (
    <>
      <Time time={time} />
      <small>{Math.abs(ahead) <= 1000 ? 'now' : ahead > 0 ? `in ${span(ahead)}` : `${span(-ahead)} ago`}</small>
    </>
  );
}

export function NextRun({ job: { retry, nextTriggerTime, state } }: { job: JobSummary }): VNode {
  return (
    <>
      <Moment time={retry?.time ?? nextTriggerTime} otherwise={state === 'running' ? 'after this run' : 'none'} />
      {retry && <small>attempt {retry.attempt}</small>}
    </>
  );
}

export function Badge({ tone, children }: { tone: string; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Badges({ job }: { job: JobSummary }): VNode {
  const { state, retry, cause, lacksCode } = job;
  const shown = shownState(job);
  return (
    <span class="badges">
      {!(lacksCode && state === 'scheduled') && <Badge tone={shown === 'retrying' ? 'failed' : shown}>{shown}</Badge>}
      {cause !== null && !retry && state !== 'faulted' && <Badge tone="failed">failing</Badge>}
      {lacksCode && <Badge tone="missed">no code</Badge>}
    </span>
  );
}

export function JobLink({ name }: { name: string }): VNode {
  return <a href={useShell().route.to({ job: name })}>{name}</a>;
}

export function JobLinks({ names }: { names: readonly string[] }): VNode {
  return <>{names.map((name, index) => [index > 0 && ', ', <JobLink key={name} name={name} />])}</>;
}

export function ErrorView({ error }: { error: ErrorData }): VNode {
  const { stack, cause, errors = [] } = error;
  // A command's message has many lines of its output, which the stack holds too.
  const message = error.code === 'ERR_COMMAND_FAILED' && stack ? summaryOf(error) : error.message || error.name;
  return (
    <>
      {stack ? (
        <details>
          <summary>{message}</summary>
          <pre>{stack}</pre>
        </details>
      ) : (
        message
      )}
      {[...errors, ...(cause ? [cause] : [])].map((inner, index) => (
        <div key={index} class="cause">
          <span class="muted">{inner === cause ? 'Caused by' : 'Including'}</span>
          <div>
            <ErrorView error={inner} />
          </div>
        </div>
      ))}
    </>
  );
}
