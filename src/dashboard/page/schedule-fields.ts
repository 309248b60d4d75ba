import { needsDayRule, ZONE_PREFIX } from '../../calendar/cron-text.js';
import { kindOfText } from '../../calendar/text-kind.js';
import { systemClock } from '../../time/clock.js';
import type { Job, Preview } from '../protocol.js';
import { explainFailure, post } from './client.js';
import { field, h, patch } from './dom.js';
import { display, fullTime } from './format.js';

const TYPING_PAUSE = 150;
const KINDS = {
  cron: { label: 'Cron, RRULE or date', example: '0 9 * * MON-FRI' },
  every: { label: 'Fixed interval', example: '15m' },
  timer: { label: 'Wait after each run', example: '30s' },
  json: { label: 'Any policy, as JSON', example: '{ "weekly": "Sunday, 2:00" }' },
};

const DAY_RULES = {
  '': 'Not chosen',
  and: 'Both must match (and)',
  or: 'One is enough (or)',
};

type Kind = keyof typeof KINDS;

/** A policy goes in a one-line field only if that loses nothing of it. */
function startingPoint(policy: Job['policy']): { kind: Kind; text: string; dayRule?: unknown } {
  const { timeZone, dayRule, ...rest } = (policy ?? { cron: '' }) as Record<string, unknown>;
  const [[key, value] = [], other] = Object.entries(rest);
  const { firstDelay, interval } = Object(value) as Record<string, string | undefined>;
  if (!other && typeof value === 'string' && (key === 'cron' || key === 'calendar' || key === 'every'))
    return { kind: key === 'every' ? key : 'cron', text: value.replace(/\s+/g, ' '), dayRule };
  if (key === 'timer' && interval !== undefined && firstDelay === interval) return { kind: key, text: interval };
  return { kind: 'json', text: JSON.stringify({ ...rest, dayRule, timeZone }, null, 2) };
}

/** The fields for a schedule, which show its English, its next times or its error as one types. */
export function scheduleFields(
  policy: Job['policy'],
  jobName: () => string,
): { element: HTMLElement; read: () => unknown } {
  const start = startingPoint(policy);
  const kind = h(
    'select',
    {},
    Object.entries(KINDS).map(([value, { label }]) => h('option', { value, selected: value === start.kind }, label)),
  );
  const line = h('input', {
    class: 'code',
    value: start.kind === 'json' ? '' : start.text,
    autocomplete: 'off',
    spellcheck: 'false',
    autocapitalize: 'off',
  });
  const json = h(
    'textarea',
    { class: 'code', rows: 6, spellcheck: 'false' },
    start.kind === 'json' ? start.text : JSON.stringify(policy ?? {}, null, 2),
  );
  const zone = h('input', { value: policy?.timeZone ?? display.zone, list: 'zones', autocomplete: 'off' });
  const [lineField, jsonField, zoneField] = [field('Schedule', line), field('Policy', json), field('Time zone', zone)];
  const dayRule = h(
    'select',
    {},
    Object.entries(DAY_RULES).map(([value, label]) => h('option', { value, selected: value === start.dayRule }, label)),
  );
  const dayRuleField = field('Day of month and day of week (dayRule)', dayRule);
  const preview = h('div', { class: 'preview', role: 'status' });
  let timer: unknown;
  let asked = 0;
  /** The plain-data form of what was last previewed. */
  let understood: { typed: string; data: unknown } | undefined;
  let shownKind: string = start.kind;
  const typed = new Map<string, string>();

  function read(as = kind.value): unknown {
    if (as === 'json') return JSON.parse(json.value);
    if (line.value.trim() === '') throw new SyntaxError('The schedule is empty.');
    if (as !== 'cron') return { [as]: line.value };
    return {
      text: line.value,
      timeZone: ZONE_PREFIX.test(line.value.trim()) ? undefined : zone.value.trim(),
      dayRule: dayRule.value === '' ? undefined : dayRule.value,
    };
  }

  async function showPreview(): Promise<void> {
    const turn = ++asked;
    if (kind.value !== 'json' && line.value.trim() === '') {
      patch(preview, h('p', { class: 'muted' }, 'Type a schedule to see its next times.'));
      return;
    }
    try {
      const given = read();
      const { description, times, timeZone, data } = await post<Preview>('preview', { policy: given, name: jobName() });
      understood = { typed: JSON.stringify(given), data };
      if (turn === asked)
        patch(
          preview,
          h('p', {}, h('strong', {}, description)),
          h(
            'ol',
            {},
            times.map((time) => h('li', {}, fullTime(time, timeZone))),
          ),
        );
    } catch (error) {
      if (turn === asked)
        patch(preview, h('p', { class: 'error' }, explainFailure(error).replace(/^(cron|calendar|every|timer): /, '')));
    }
  }

  /** What has been typed goes along to JSON, and waits under its own kind otherwise. */
  function switchKind(): void {
    if (kind.value === 'json' && line.value.trim() !== '') {
      const given = read(shownKind);
      json.value = JSON.stringify(understood?.typed === JSON.stringify(given) ? understood.data : given, null, 2);
    }
    typed.set(shownKind, line.value);
    shownKind = kind.value;
    line.value = typed.get(shownKind) ?? '';
  }

  function changed(): void {
    if (kind.value !== shownKind) switchKind();
    lineField.hidden = kind.value === 'json';
    jsonField.hidden = kind.value !== 'json';
    zoneField.hidden = kind.value !== 'cron' || ZONE_PREFIX.test(line.value.trim());
    // A rule that is in force is never hidden.
    const needsRule = kindOfText(line.value).kind === 'cron' && needsDayRule(line.value);
    dayRuleField.hidden = kind.value !== 'cron' || (dayRule.value === '' && !needsRule);
    line.placeholder = json.placeholder = KINDS[kind.value as Kind].example;
    systemClock.clearTimeout(timer);
    timer = systemClock.setTimeout(showPreview, TYPING_PAUSE);
  }

  changed();
  const zones = h(
    'datalist',
    { id: 'zones' },
    Intl.supportedValuesOf('timeZone').map((value) => h('option', { value })),
  );
  return {
    element: h(
      'div',
      { oninput: changed },
      field('Kind', kind),
      lineField,
      jsonField,
      dayRuleField,
      zoneField,
      zones,
      preview,
    ),
    read,
  };
}
