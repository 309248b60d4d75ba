// Turns a crontab into the settings that do the same. Running one and importing one both go through here.
import { InvalidArgumentError } from '../../errors/errors.js';
import { messageOf, show } from '../../errors/show.js';
import { toZone } from '../../time/zone-names.js';
import type { Problems } from '../problems.js';
import { type Entry, readEntry, readVariable, type Variable } from './lines.js';
import { namesOf } from './names.js';
import { readSchedule } from './schedule.js';
import { seemingUser } from './user-column.js';

type Env = Readonly<Record<string, string>>;

interface Line extends Entry {
  readonly number: number;
  /** The variables that were set above it. */
  readonly env: Env;
  readonly timing: object;
}

const MOST_LINES = 10_000;
const MOST_VARIABLES = 100;

// Cron runs a command in its user's home, starts it whether or not the last has ended, and never runs it twice.
const DEFAULTS = { cwd: '~', overlap: { allow: 100 }, rerunInterrupted: false };
// With a grace, a restart soon after the last would count as the same start.
const AT_START = { runOnStart: true, grace: 0 };

class CrontabReader {
  readonly lines: Line[] = [];
  private env: Env = {};
  private hasWarnedOfMail = false;

  constructor(
    private readonly hasUsers: boolean,
    private readonly problems: Problems,
  ) {}

  read(line: string, number: number): void {
    const warn = (message: string): void => this.problems.warn(number, message);
    if (line.includes('\0')) throw new InvalidArgumentError('It has a null character. Save the file as UTF-8.');
    const variable = readVariable(line);
    if (variable) {
      this.set(variable, warn);
      return;
    }
    const entry = readEntry(line, this.hasUsers);
    const user = this.hasUsers ? null : seemingUser(entry.command, this.env.PATH ?? process.env.PATH ?? '');
    if (user !== null)
      throw new InvalidArgumentError(
        `Is ${show(user)} a user? If the file has a user column, give --system. If it is a program, write its whole path.`,
      );
    this.lines.push({ ...entry, number, env: this.env, timing: this.timingOf(entry, warn) });
  }

  private set({ name, value }: Variable, warn: (message: string) => void): void {
    if (name === 'CRON_TZ' && value !== '') toZone(value);
    if (name === 'PATH' && /[$~]/.test(value))
      warn('As in cron, $ and ~ in PATH are not expanded. Write the folders out.');
    if (name === 'MAILTO' && value !== '' && !this.hasWarnedOfMail) {
      this.hasWarnedOfMail = true;
      warn(
        'No mail is sent to MAILTO. Output goes to the log. To hear of failures, import the crontab and set notify.',
      );
    }
    this.env = { ...this.env, [name]: value };
    if (Object.keys(this.env).length > MOST_VARIABLES) this.problems.fail('It sets more than 100 variables.');
  }

  private timingOf({ times }: Entry, warn: (message: string) => void): object {
    const [first = ''] = times;
    if (first.toLowerCase() === '@reboot') return AT_START;
    const schedule = times.length === 1 ? { cron: first } : readSchedule(times, warn);
    return { ...schedule, ...(schedule && this.env.CRON_TZ && { timeZone: this.env.CRON_TZ }) };
  }
}

function withEnv(env: Env): object {
  return { ...(env.SHELL && { shell: env.SHELL }), ...(Object.keys(env).length > 0 && { env }) };
}

export function readCrontab(text: string, hasUsers: boolean, problems: Problems): Record<string, unknown> {
  const reader = new CrontabReader(hasUsers, problems);
  const texts = text.split('\n').map((line) => line.trim());
  if (texts.length > MOST_LINES) problems.fail('It has more than 10,000 lines.');
  for (const [index, line] of texts.entries()) {
    try {
      if (line !== '' && !line.startsWith('#')) reader.read(line, index + 1);
    } catch (error) {
      if (!(error instanceof Error) || 'problems' in error) throw error;
      problems.add([], messageOf(error), index + 1);
    }
  }

  const { lines } = reader;
  const names = namesOf(lines);
  const numbers = new Map(names.map((name, index) => [name, lines[index]?.number]));
  problems.lineOf = ([, name]) => numbers.get(String(name)) ?? null;
  problems.showsPaths = false;

  // What every line has is written once, at the top.
  const isShared = ([name, value]: [string, string]): boolean => lines.every(({ env }) => env[name] === value);
  const shared = Object.fromEntries(Object.entries(lines[0]?.env ?? {}).filter(isShared));
  const jobs = lines.map(({ command, user, timing, env }) => {
    const own = Object.fromEntries(Object.entries(env).filter(([name]) => !Object.hasOwn(shared, name)));
    return { command, ...timing, ...(user && { user }), ...withEnv(own) };
  });
  return {
    ...withEnv(shared),
    defaults: DEFAULTS,
    jobs: Object.fromEntries(names.map((name, index) => [name, jobs[index]])),
  };
}
