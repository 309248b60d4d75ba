// Finds the name of the host's zone. `Intl` cannot be taken at its word: for a POSIX rule in TZ it says UTC, and for
// `GMT-8`, which is eight hours east, it says eight hours west.
import { MINUTE, SECOND } from './units.js';
import type { Zone } from './zone.js';

const PLAIN_UTC = /^(?:utc|gmt|(?:[a-z]{3,}|<[\w+-]+>)[+-]?00?(?::00){0,2})?$/i;
const FOLDERS = /^(?:.*\/zoneinfo[^/]*\/)?(?:posix\/|right\/)?/;
const OFFSET = /^(?:GMT)?[+-]/;
const WINTER_AND_SUMMER = [Date.UTC(2025, 0, 15), Date.UTC(2025, 6, 15)];

function agreesWithDate(zone: Zone): boolean {
  return WINTER_AND_SUMMER.every(
    (time) => zone.spanAt(time / SECOND).offset * SECOND === -new Date(time).getTimezoneOffset() * MINUTE,
  );
}

/**
 * The host's zone, or null if it has no IANA name.
 *
 * @param variable - The value of TZ.
 * @param named - Gives the zone with a name, or throws.
 */
export function findHostZone(variable: string | undefined, named: (name: string) => Zone): Zone | null {
  const setting = variable?.replace(/^:/, '');
  try {
    if (setting !== undefined && PLAIN_UTC.test(setting)) return named('UTC');
    if (setting?.startsWith('/')) {
      const path = setting.includes('/zoneinfo/') ? setting : process.getBuiltinModule('node:fs').readlinkSync(setting);
      return named(path.replace(FOLDERS, ''));
    }
    if (setting !== undefined && OFFSET.test(named(setting.replace(FOLDERS, '')).name)) return null;
    const name = new Intl.DateTimeFormat().resolvedOptions().timeZone as string | undefined;
    if (name === undefined || OFFSET.test(name)) return null;
    // With no TZ, `Intl` may have guessed from an abbreviation.
    const zone = named(name);
    return agreesWithDate(zone) ? zone : null;
  } catch {
    return null;
  }
}
