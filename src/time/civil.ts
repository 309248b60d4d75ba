// Gregorian dates by integer arithmetic: no `Date` objects, so no allocation and no host zone.
// A "day number" counts days from 1970-01-01. Years are 1 or later.

const LEAP_DAYS_BEFORE_1970 = 477;

function isLeapYear(year: number): boolean {
  return (year & 3) === 0 && (year % 100 !== 0 || year % 400 === 0);
}

export function monthLength(year: number, month: number): number {
  if (month === 2) return isLeapYear(year) ? 29 : 28;
  // Odd months are long until July, even ones from August.
  return 30 + ((month + (month >> 3)) & 1);
}

function firstDayOfYear(year: number): number {
  const past = year - 1;
  return (year - 1970) * 365 + (past >> 2) - ((past / 100) | 0) + ((past / 400) | 0) - LEAP_DAYS_BEFORE_1970;
}

export function firstDayOfMonth(year: number, month: number): number {
  // 367/12 spreads the long months evenly, as if February had 30 days.
  const shortfall = month <= 2 ? 0 : isLeapYear(year) ? 1 : 2;
  return firstDayOfYear(year) + (((367 * month - 362) / 12) | 0) - shortfall;
}

export function yearOfDay(day: number): number {
  const atMost = (1970 + (day + 2) / 365.2425) | 0;
  return day < firstDayOfYear(atMost) ? atMost - 1 : atMost;
}

export function monthOfDay(day: number, year: number): number {
  const atLeast = ((day - firstDayOfYear(year)) >> 5) + 1;
  return atLeast < 12 && day >= firstDayOfMonth(year, atLeast + 1) ? atLeast + 1 : atLeast;
}

/** Sunday is 0. */
export function weekdayOfDay(day: number): number {
  return ((day % 7) + 11) % 7;
}

export function isRealDate(year: number, month: number, day: number): boolean {
  return year >= 1 && month >= 1 && month <= 12 && day >= 1 && day <= monthLength(year, month);
}
