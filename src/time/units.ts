export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const SECONDS_PER_DAY = DAY / SECOND;

/** The furthest a `Date` reaches from the epoch, either way. */
export const MAX_TIME = 8.64e15;
