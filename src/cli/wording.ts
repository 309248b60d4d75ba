import { type CureWords, wordError } from '../operations/wording.js';

const FLAGS: CureWords = {
  force: 'pass --force',
  runNow: 'use run-now',
  dialect: "pass --dialect 'quartz', 'spring' or 'unix'",
  dayRule: "Give '--day-rule and' if a day must match both, or '--day-rule or' if one is enough",
  key: '--key',
  from: '--from',
  timeZone: '--zone is given',
};

/** The library's errors name its own options. */
export function inFlags(error: unknown): string {
  return wordError(error, FLAGS);
}
