import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { needsDayRule } from '../../calendar/cron-text.js';
import { hasOwnZone, isAwsText, kindOfText } from '../../calendar/text-kind.js';
import { MINUTE } from '../../time/units.js';
import type { Job, Preview } from '../protocol.js';
import { useTexts } from './dialog.js';
import { fullTime, inputTime, toJson } from './format.js';
import { Field } from './parts.js';
import { useShell } from './shell.js';
import { usePreview } from './use-preview.js';
import { findZone } from './zones.js';

const KINDS = {
  text: 'Cron, RRULE or other text',
  once: 'Once, at a date and time',
  every: 'Fixed interval',
  timer: 'Wait after each run',
  json: 'Any policy, as JSON',
};
const EXAMPLES = { text: '0 9 * * MON-FRI', every: '15m', timer: '30s', json: '{ "weekly": "Sunday, 2:00" }' };
const DAY_RULES = { '': 'Not chosen', and: 'Both must match (and)', or: 'One is enough (or)' };
const DIALECTS = {
  '': 'Not chosen',
  unix: 'Unix cron',
  quartz: 'Quartz',
  spring: 'Spring',
  aws: 'AWS',
  systemd: 'systemd',
};

type Kind = keyof typeof KINDS;
/** Each kind has a text of its own, so a switch of kind loses nothing. */
type Texts = Record<Kind | 'kind' | 'zone' | 'dayRule' | 'dialect', string>;

// No input can hold this, so it stands for a field that nobody has typed in.
const UNTOUCHED = '\0';

/** The picker has no seconds, and cannot say that it means the second pass of a repeated hour. */
function fitsDatePicker(instant: string, zone: string): boolean {
  const time = Date.parse(instant);
  return (
    time % MINUTE === 0 && [30, 60].every((back) => inputTime(time - back * MINUTE, zone) !== inputTime(time, zone))
  );
}

/** A policy goes in a simpler field than JSON only if that loses nothing of it. */
function startingTexts(policy: Job['policy'], usualZone: string): Texts {
  const {
    timeZone,
    dayRule = '',
    dialect = '',
    ...rest
  } = (policy ?? { cron: '' }) as Record<string, string | undefined>;
  const texts = {
    text: '',
    once: '',
    every: '',
    timer: '',
    json: UNTOUCHED,
    zone: timeZone ?? UNTOUCHED,
    dayRule,
    dialect,
  };
  const [[key, value] = ['', undefined], other] = Object.entries(rest);
  const { firstDelay, interval } = Object(value) as Record<string, string | undefined>;
  if (!other && typeof value === 'string') {
    if (['cron', 'calendar', 'rrule'].includes(key)) return { ...texts, kind: 'text', text: value };
    if (key === 'every') return { ...texts, kind: key, every: value };
  }
  const [instant, otherInstant] = key === 'at' ? [value ?? []].flat() : [];
  if (instant !== undefined && otherInstant === undefined && fitsDatePicker(instant, usualZone))
    return { ...texts, kind: 'once', once: inputTime(instant, usualZone) };
  if (key === 'timer' && interval !== undefined && firstDelay === interval)
    return { ...texts, kind: key, timer: interval };
  return { ...texts, kind: 'json', json: toJson(policy) };
}

function toPolicy(kind: Kind, text: string, zone: string, { dayRule, dialect }: Texts): object {
  const timeZone = findZone(zone) ?? zone.trim();
  if (kind === 'once') return { text, timeZone };
  if (kind === 'text') return { text, timeZone, dayRule: dayRule || undefined, dialect: dialect || undefined };
  return kind === 'json' ? { json: text, timeZone } : { [kind]: text };
}

function PreviewView({ preview }: { preview: Preview | string | null }): VNode {
  const { zone } = useShell();
  if (preview === null) return <p class="muted">Give a schedule to see its next times.</p>;
  if (typeof preview === 'string') return <p class="error">{preview}</p>;
  return (
    <>
      <p>
        <strong>{preview.description}</strong>
      </p>
      <ol>
        {preview.times.map((time) => (
          <li key={time}>{fullTime(time, preview.timeZone ?? zone)}</li>
        ))}
      </ol>
      {preview.note && <p class="error">{preview.note}</p>}
    </>
  );
}

const optionsOf = (choices: Record<string, string>): VNode[] =>
  Object.entries(choices).map(([value, label]) => (
    <option key={value} value={value}>
      {label}
    </option>
  ));

/** Enter saves, as it would in an input of one line. Shift and Enter begins another line. */
function submitOnEnter(event: KeyboardEvent & { currentTarget: HTMLTextAreaElement }): void {
  if (event.key !== 'Enter' || event.shiftKey) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}

/** The fields for a schedule, with its preview, and what to send for it. */
export function useSchedule(stored: Job['policy'], name: string, isNew: boolean): { fields: VNode; policy: object } {
  const shell = useShell();
  const [texts, bind] = useTexts(() => startingTexts(stored, shell.about.timeZone ?? shell.zone));
  const kind = texts.kind as Kind;
  // Until JSON is typed, its field shows what was last understood under another kind.
  const understood = useRef(toJson(stored ?? undefined));
  const text = texts[kind] === UNTOUCHED ? understood.current : texts[kind];
  const usualZone = kind === 'text' && isAwsText(text) ? 'UTC' : (shell.about.timeZone ?? shell.zone);
  const zone = texts.zone === UNTOUCHED ? usualZone : texts.zone;
  // JSON has no field for a zone, so it takes the usual one wherever it names none.
  const policy = toPolicy(kind, text, kind === 'json' ? usualZone : zone, texts);
  const { answer: preview } = usePreview<Preview>('preview', text.trim() === '' ? null : { policy, name, isNew });
  if (kind !== 'json' && typeof preview === 'object' && preview) understood.current = toJson(preview.data);

  // A choice that is in force is never hidden.
  const isCron = kind === 'text' && kindOfText(text).kind === 'cron';
  const asksDayRule = kind === 'text' && (texts.dayRule !== '' || (isCron && needsDayRule(text, texts.dialect)));
  const asksDialect = isCron && (texts.dialect !== '' || text.trim().split(/\s+/).length > 5);
  const fields = (
    <>
      <Field label="Kind">
        <select {...bind('kind')}>{optionsOf(KINDS)}</select>
      </Field>
      {kind === 'once' ? (
        <Field label="Date and time">
          <input type="datetime-local" required {...bind(kind)} />
        </Field>
      ) : (
        <Field label="Schedule">
          <textarea
            class="code"
            required
            rows={kind === 'json' ? 6 : Math.min(text.split('\n').length, 6)}
            spellcheck={false}
            autocapitalize="off"
            placeholder={EXAMPLES[kind]}
            onKeyDown={kind === 'json' ? undefined : submitOnEnter}
            {...bind(kind)}
            value={text}
          />
        </Field>
      )}
      {asksDialect && (
        <Field label="Syntax">
          <select {...bind('dialect')}>{optionsOf(DIALECTS)}</select>
        </Field>
      )}
      {asksDayRule && (
        <Field label="Day of month and day of week">
          <select {...bind('dayRule')}>{optionsOf(DAY_RULES)}</select>
        </Field>
      )}
      {(kind === 'once' || (kind === 'text' && !hasOwnZone(text))) && (
        <Field label="Time zone">
          <input list="zones" autocomplete="off" {...bind('zone')} value={zone} />
        </Field>
      )}
      <div class="preview" role="status">
        <PreviewView preview={preview} />
      </div>
    </>
  );
  return { fields, policy };
}
