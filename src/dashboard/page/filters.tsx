// The controls that narrow a view down. What they hold is in the URL.
import type { VNode } from 'preact';
import type { FilterTexts } from '../protocol.js';
import { Field } from './parts.js';
import type { Changes, Route } from './route.js';
import { useShell } from './shell.js';

export const FILTER_KEYS = ['search', 'handler', 'inCode', 'tenant', 'cause', 'show'] as const;
export const IN_CODE = 'Jobs added in code or settings';

export const SHOWS: Record<string, string> = {
  '': 'All',
  failing: 'Failing',
  noCode: 'No code',
  running: 'In progress',
  scheduled: 'Scheduled',
  paused: 'Paused',
  disabled: 'Disabled',
  finished: 'Finished',
  faulted: 'Faulted',
};

// No handler's name has a control character.
const NO_HANDLER = '\t';

/** Only those that are set. */
export function filterIn({ params }: Route): FilterTexts {
  const texts = FILTER_KEYS.map((key) => [key, params.get(key) ?? ''] as const);
  return Object.fromEntries(texts.filter(([key, text]) => text.trim() !== '' && (key !== 'show' || text in SHOWS)));
}

export function ofHandler(handler: string | null): { handler: string; inCode: string } {
  return { handler: handler ?? '', inCode: handler === null ? '1' : '' };
}

/** `failing, handler remind, name has "acme"` */
export function describeFilter({ search, handler, inCode, tenant, cause, show }: FilterTexts): string {
  return [
    show && SHOWS[show]?.toLowerCase(),
    handler && `handler ${handler}`,
    inCode && 'added in code or settings',
    tenant && `tenant ${tenant}`,
    search && `name has "${search.trim()}"`,
    cause && `cause "${cause}"`,
  ]
    .filter(Boolean)
    .join(', ');
}

interface ChoiceProps {
  label: string;
  value: string;
  choices: readonly (readonly [value: string, label: string])[];
  changesFor: (value: string) => Changes;
}

/** Each choice is a step for Back, and starts again from the first page. */
export function Choice({ label, value, choices, changesFor }: ChoiceProps): VNode {
  const { route } = useShell();
  return (
    <Field label={label}>
      <select
        value={value}
        onChange={({ currentTarget }) =>
          (location.hash = route.here({ ...changesFor(currentTarget.value), after: '' }))
        }
      >
        {choices.map(([choice, text]) => (
          <option key={choice} value={choice}>
            {text}
          </option>
        ))}
      </select>
    </Field>
  );
}

export function HandlerChoice(): VNode | null {
  const { about, route } = useShell();
  const { handler, inCode } = filterIn(route);
  const names = [...new Set([...about.handlers, ...about.storedHandlers, ...(handler ? [handler] : [])])].sort();
  if (names.length === 0 && !inCode) return null;
  return (
    <Choice
      label="Handler"
      value={inCode ? NO_HANDLER : (handler ?? '')}
      choices={[['', 'Any'], ...names.map((name) => [name, name] as const), [NO_HANDLER, 'None (added in code)']]}
      changesFor={(value) => ofHandler(value === NO_HANDLER ? null : value)}
    />
  );
}

export function TextFilter({
  label,
  name,
  type = 'search',
  placeholder,
}: {
  label: string;
  name: string;
  type?: 'search' | 'datetime-local';
  placeholder?: string;
}): VNode {
  const { route } = useShell();
  const common = {
    placeholder,
    value: route.params.get(name) ?? '',
    onInput: ({ currentTarget }: { currentTarget: HTMLInputElement }) =>
      route.replace({ [name]: currentTarget.value, after: '' }),
  };
  return (
    <Field label={label}>
      {type === 'search' ? <input type="search" {...common} /> : <input type="datetime-local" {...common} />}
    </Field>
  );
}

export const Search = (): VNode => <TextFilter label="Search" name="search" placeholder="Name" />;
