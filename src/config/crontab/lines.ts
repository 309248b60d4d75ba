// One line of a crontab: a variable, or a schedule and its command.
import { InvalidArgumentError } from '../../errors/errors.js';
import { show } from '../../errors/show.js';
import { USER_NAME } from './user-column.js';

export interface Variable {
  readonly name: string;
  readonly value: string;
}

export interface Entry {
  /** Five fields, or one word such as `@daily`. */
  readonly times: readonly string[];
  readonly user: string | undefined;
  readonly command: string;
}

const VARIABLE = /^(["']?)([A-Za-z_][\w.-]*)\1\s*=\s*(.*)$/s;
// A leading "-", and the flags -n and -q, only say what cron itself is to log or mail.
const ENTRY = /^-?\s*(@\S+|[\d*~H]\S*(?:\s+\S+){4})(?:\s+(.*))?$/s;
const QUIET_FLAGS = /^(?:-[nq]\s+)+/;
const TIME_FIELD = /^(?:[\d*?][\d*,/#L-]*|(?:sun|mon|tue|wed|thu|fri|sat)(?:[,-]\S+)?)\s/i;

/** Null if the line is no variable. Nothing in a value is expanded, and a `#` in it starts no comment. */
export function readVariable(line: string): Variable | null {
  const [, , name, written = ''] = VARIABLE.exec(line) ?? [];
  if (name === undefined) return null;
  if (!/^["']/.test(written)) return { name, value: written };
  const [, , value] = /^(["'])((?:(?!\1).)*)\1$/s.exec(written) ?? [];
  if (value !== undefined) return { name, value };
  throw new InvalidArgumentError(`The value of ${name} opens a quote, so it must end with the one that closes it.`);
}

function withPercentSigns(command: string): string {
  return command.replace(/\\.|%/gs, (found) => {
    if (found !== '%') return found === '\\%' ? '%' : found;
    throw new InvalidArgumentError(
      'It has a % with no backslash. Some crons end the command there and others do not. Write \\% for a percent sign, and use a pipe to give a command its input.',
    );
  });
}

function notAnEntry(line: string): InvalidArgumentError {
  const advice = /^export\s/.test(line)
    ? 'A variable is set without "export".'
    : 'A line needs five time fields, or a word such as @daily, and then a command. It cannot go on from the line before.';
  return new InvalidArgumentError(`This is neither a job nor a variable. ${advice}`);
}

export function readEntry(line: string, hasUser: boolean): Entry {
  const [, times, rest = ''] = ENTRY.exec(line) ?? [];
  if (times === undefined) throw notAnEntry(line);
  if (/^@every\b/i.test(times))
    throw new InvalidArgumentError(
      'A crontab has no @every. Write five time fields, as in */5 * * * *, or use a settings file, with every: 5m.',
    );
  if (TIME_FIELD.test(rest))
    throw new InvalidArgumentError(
      'It has more than five time fields. A schedule with seconds or a year goes in a settings file.',
    );
  const [, user, command = ''] = hasUser ? (/^(\S*)\s*(.*)$/s.exec(rest) ?? []) : ['', undefined, rest];
  if (user && !USER_NAME.test(user))
    throw new InvalidArgumentError(
      `${show(user)} is not the name of a user. If the file has no user column, leave out --system.`,
    );
  if (command === '' || command.startsWith('#'))
    throw new InvalidArgumentError(`It has no command after its ${hasUser ? 'schedule and user' : 'schedule'}.`);
  if (/(?<!\\)\\$/.test(command))
    throw new InvalidArgumentError(
      'It ends with a backslash, but a crontab cannot go on to the next line. Join the two.',
    );
  return { times: times.split(/\s+/), user, command: withPercentSigns(command.replace(QUIET_FLAGS, '')) };
}
