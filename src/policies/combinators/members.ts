// What wrappers need to know about the schedules inside them.
import { hasMethod, invalid } from '../../errors/checks.js';
import { InvalidArgumentError, InvalidTimeZoneError } from '../../errors/errors.js';
import { toZone } from '../../time/zone-names.js';
import { Zone } from '../../time/zone.js';
import type { ISchedule } from '../interfaces.js';
import { Wrapper } from './wrapper.js';

export function checkSchedule(what: string, value: unknown): ISchedule {
  if (hasMethod(value, 'nextAfter')) return value as ISchedule;
  if (hasMethod(value, 'coveredUntil'))
    throw new InvalidArgumentError(`${what} must be a schedule. days() goes only second in except().`);
  if (!hasMethod(value, 'calcNextTime')) throw invalid(what, 'a schedule, such as cron(…) or every(…)', value);
  throw new InvalidArgumentError(
    `${what} must be a schedule: a fixed set of instants. A timer, backoff or jitter is not one. ` +
      'Use every for an interval, and put jitter outermost.',
  );
}

export function checkSchedules(what: string, values: readonly unknown[]): ISchedule[] {
  if (values.length === 0) throw new InvalidArgumentError(`${what} needs at least one schedule.`);
  return values.map((value, index) => checkSchedule(`${what}[${index}]`, value));
}

export function zonesIn(policy: object): Zone[] {
  const { timeZone, zone } = policy as Partial<ISchedule> & { zone?: unknown };
  if (zone instanceof Zone) return [zone];
  if (timeZone !== undefined) return [toZone(timeZone)];
  // What an exclusion or intersection starts from has the first say.
  const ofSuperset = policy instanceof Wrapper && policy.superset ? zonesIn(policy.superset) : [];
  return ofSuperset.length === 0 && policy instanceof Wrapper
    ? (policy.members as ISchedule[]).flatMap(zonesIn)
    : ofSuperset;
}

/** The zone of the schedule inside a wrapper or, if it has none, the fallback or the host's. */
export function innerZone(wrapper: string, schedule: ISchedule, fallback?: string): Zone {
  const zones = zonesIn(schedule);
  const [zone = toZone(fallback)] = zones;
  const other = zones.find(({ id }) => id !== zone.id);
  if (other === undefined) return zone;
  throw new InvalidTimeZoneError(
    `${wrapper} needs a timeZone, since the schedule is in both ${zone.name} and ${other.name}.`,
  );
}
