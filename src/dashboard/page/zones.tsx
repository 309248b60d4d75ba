import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';

// Browsers list these places under names that they no longer have, such as Calcutta.
const RENAMED = `Africa/Asmara America/Argentina/Buenos_Aires America/Atikokan America/Indiana/Indianapolis America/Nuuk
  Asia/Ho_Chi_Minh Asia/Kathmandu Asia/Kolkata Asia/Yangon Atlantic/Faroe Europe/Kyiv Pacific/Chuuk Pacific/Kanton
  Pacific/Pohnpei`.split(/\s+/);

export const LOCAL_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;
const ZONES = ['UTC', ...[...new Set([...Intl.supportedValuesOf('timeZone'), ...RENAMED])].sort()];

const plain = (text: string): string => text.trim().toLowerCase().replaceAll('_', ' ');

/** The zone with this name or this city, in any letter case. */
export function findZone(text: string): string | undefined {
  const wanted = plain(text);
  return [LOCAL_ZONE, ...ZONES].find((zone) => `/${plain(zone)}`.endsWith(`/${wanted}`));
}

const OPTIONS = ZONES.map((zone) => (
  <option key={zone} value={zone} label={zone.includes('_') ? plain(zone) : undefined} />
));

export function ZoneList(): VNode {
  return <datalist id="zones">{OPTIONS}</datalist>;
}

export function ZoneInput({
  label,
  zone,
  onChoose,
}: {
  label: string;
  zone: string;
  onChoose: (zone: string) => void;
}): VNode {
  const [text, setText] = useState<string | null>(null);
  useLayoutEffect(() => setText((typed) => (typed !== null && findZone(typed) === zone ? typed : null)), [zone]);
  const isUnknown = text !== null && text !== '' && !ZONES.some((each) => plain(each).includes(plain(text)));
  return (
    <div class="zone">
      <input
        aria-label={label}
        title={label}
        list="zones"
        autocomplete="off"
        value={text ?? zone}
        aria-invalid={isUnknown}
        aria-describedby="zone-hint"
        onFocus={({ currentTarget }) => currentTarget.select()}
        onBlur={() => setText(null)}
        onInput={({ currentTarget: { value } }) => {
          const found = findZone(value);
          setText(value);
          if (found !== undefined) onChoose(found);
        }}
      />
      <small id="zone-hint" role="status">
        {isUnknown && 'No zone has that name. Try the capital or the largest city near it, such as Berlin or New York.'}
      </small>
    </div>
  );
}
