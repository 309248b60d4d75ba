// A TZID, as calendar products write it, to a zone.
import { InvalidTimeZoneError } from '../../errors/errors.js';
import { messageOf, show } from '../../errors/show.js';
import { toZone } from '../../time/zone-names.js';
import type { Zone } from '../../time/zone.js';
import { WINDOWS_ZONES } from './windows-zones.js';

const STANDARD_TIME = / standard time/;
// An IANA name has up to three parts, as in America/Argentina/Salta.
const NAME_LENGTHS = [3, 2, 1];

/** The names that an ID may stand for, the likeliest first. */
function namesFor(id: string): string[] {
  const lowerCase = id.toLowerCase();
  const key = lowerCase.replace(STANDARD_TIME, '');
  // "Eastern" alone is no Windows name, and "GMT" alone is not London.
  const isWindows = Object.hasOwn(WINDOWS_ZONES, key) && (key !== lowerCase || /\d/.test(key));
  if (lowerCase === 'tzone://microsoft/utc') return ['UTC'];
  if (isWindows) return [WINDOWS_ZONES[key] as string];
  // RFC 5545 marks a vendor's prefix with a slash, as in /mozilla.org/20050126_1/Europe/Berlin.
  if (id.startsWith('/')) return NAME_LENGTHS.map((length) => id.slice(1).split('/').slice(-length).join('/'));
  return [id.replace(/^(?:UTC|GMT)(?=[+-]\d\d(?::?\d\d)?$)/, '')];
}

/** The zones of one calendar. */
export class ZoneIds {
  private readonly zones = new Map<string, Zone>();
  private standsFor: string | null = null;

  /**
   * @param spelledOut - The IDs that have a VTIMEZONE block.
   * @param timeZone - The option, which stands for one such ID that is not a known name.
   */
  constructor(
    private readonly spelledOut: ReadonlySet<string>,
    private readonly timeZone: string | undefined,
  ) {}

  get usesOption(): boolean {
    return this.standsFor !== null;
  }

  get(id: string): Zone {
    const zone = this.zones.get(id) ?? this.find(id);
    this.zones.set(id, zone);
    return zone;
  }

  private find(id: string): Zone {
    let cause: unknown;
    for (const name of namesFor(id)) {
      try {
        return toZone(name);
      } catch (error) {
        cause = error;
      }
    }
    if (!this.spelledOut.has(id))
      throw new InvalidTimeZoneError(`The TZID ${show(id)} must be changed in the text. ${messageOf(cause)}`, {
        cause,
      });
    if (this.standsFor !== null) {
      throw new InvalidTimeZoneError(
        `The calendar spells out two zones, ${show(this.standsFor)} and ${show(id)}, and timeZone can stand for only one. ` +
          'Replace one TZID with an IANA name.',
      );
    }
    if (this.timeZone === undefined) {
      throw new InvalidTimeZoneError(
        `The calendar spells out the zone ${show(id)}, which has no known name. Give its IANA name as timeZone.`,
      );
    }
    this.standsFor = id;
    return toZone(this.timeZone);
  }
}
