import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join, resolve } from 'node:path';
import { checkChoice, checkName, checkOptions, invalid, isRecord } from '../errors/checks.js';
import { messageOf, show } from '../errors/show.js';
import { InvalidArgumentError, RunTimeoutError, TickwrightError } from '../index.js';
import { accountToRunAs } from './account.js';
import { OutputReader } from './output.js';
import { type Program, runProgram } from './program.js';
import { type AnyHandler, type AnyRun, handlerFor } from './run.js';

export interface CommandOptions {
  /** It may start with `~`, for the command's `HOME`. Default: the working directory. */
  cwd?: string;
  /** Variables to add to this process's own. `undefined` leaves one out. */
  env?: Readonly<Record<string, string | undefined>>;
  /** The program that runs a command given as text. Default: `/bin/sh`. */
  shell?: string;
  /** The name of the user to run it as. For any but its own, this process must be root. */
  user?: string;
  /** With `'discard'`, what it prints is shown only in the error of a failure. Default: `'keep'`. */
  output?: 'keep' | 'discard';
}

/** A command could not be started, or ended with a signal or a code other than 0. */
export class CommandFailedError extends TickwrightError {
  protected static override className = 'CommandFailedError';
  readonly code = 'ERR_COMMAND_FAILED';
  /** Null if it was never started, or was ended by a signal. */
  readonly exitCode: number | null;

  constructor(message: string, exitCode: number | null) {
    super(message);
    this.exitCode = exitCode;
  }
}

// Linux takes no variable longer than 128 KiB, with its name.
const MAX_DATA_BYTES = 120_000;

const isText = (value: unknown): value is string => typeof value === 'string' && !value.includes('\0');

function toArgv(given: unknown, shell: string): [string, ...string[]] {
  if (isText(given) && given.trim() !== '') return [shell, '-c', given];
  if (Array.isArray(given) && given.every(isText) && given[0]) return [given[0], ...given.slice(1)];
  throw invalid('The command', 'text for the shell, or a list of a program and its arguments', given);
}

function checkEnv(env: unknown): CommandOptions['env'] {
  if (!isRecord(env)) throw invalid('env', 'an object', env);
  for (const [name, value] of Object.entries(env)) {
    if (!/^[^=\0]+$/.test(name)) throw invalid('A name in env', 'text with no "="', name);
    if (value !== undefined && !isText(value)) throw invalid(`env.${name}`, 'text', value);
  }
  return { ...env } as CommandOptions['env'];
}

/** Each is named even if it has no value, so that none is inherited from a command that started this process. */
function variablesOf({ name, id, scheduledTime, attempt, data }: AnyRun): NodeJS.ProcessEnv {
  const json = JSON.stringify(data) as string | undefined;
  if (Buffer.byteLength(json ?? '') > MAX_DATA_BYTES)
    throw new InvalidArgumentError(
      'A command gets its data in a variable, so it may have at most 120,000 bytes as JSON.',
    );
  return {
    TICKWRIGHT_JOB_NAME: name,
    TICKWRIGHT_RUN_ID: id,
    TICKWRIGHT_SCHEDULED_TIME: scheduledTime.toISOString(),
    TICKWRIGHT_ATTEMPT: String(attempt),
    TICKWRIGHT_DATA: json,
  };
}

export const isInHome = (path: string): boolean => /^~(\/|$)/.test(path);

function folderFor(cwd: string | undefined, { HOME }: NodeJS.ProcessEnv, isHomeGiven: boolean): string | undefined {
  if (cwd === undefined || !isInHome(cwd)) return cwd;
  // A user such as nobody has no home, and cron runs its commands all the same.
  if (cwd === '~' && !isHomeGiven && !existsSync(HOME ?? '')) return '/';
  return join(HOME ?? '/', cwd.slice(1));
}

/** Cron sets these, and a container often does not. */
function loginVariables(shell: string): NodeJS.ProcessEnv {
  try {
    const { username, homedir } = userInfo();
    return { SHELL: shell, HOME: homedir, USER: username, LOGNAME: username };
  } catch {
    // A container can be run as a number that has no account.
    return { SHELL: shell };
  }
}

function identityOf(user: string | undefined): Pick<Program, 'uid' | 'gid' | 'env'> {
  if (user === undefined) return {};
  const { name, uid, gid, home } = accountToRunAs(user);
  const env = { HOME: home, USER: name, LOGNAME: name };
  return uid === process.geteuid?.() ? { env } : { uid, gid, env };
}

/** A task has no history and no logger, so its command prints where this process does. */
function readerFor({ log, signal }: AnyRun, keepsOutput: boolean): OutputReader | null {
  if (keepsOutput && log === undefined) return null;
  const reader = new OutputReader(keepsOutput && log ? log : null);
  // A timeout is recorded at once, and what a command that hangs said last is the best clue to why.
  signal.addEventListener('abort', () => {
    reader.flush();
    if (signal.reason instanceof RunTimeoutError && reader.tail.trim())
      signal.reason.message += ` Its last output: ${reader.tail.trim()}`;
  });
  return reader;
}

function notStarted({ file, cwd }: Program, error: unknown): never {
  // Node gives the same error for a missing folder as for a missing program.
  const why = cwd !== undefined && !existsSync(cwd) ? `there is no folder ${String(cwd)}` : messageOf(error);
  throw new CommandFailedError(`${show(file)} could not be started: ${why}`, null);
}

/** Runs text in a shell, or a program with its arguments and no shell. An abort ends its whole process group. */
export function command(text: string | readonly string[], options: CommandOptions = {}): AnyHandler {
  if (process.platform === 'win32')
    throw new InvalidArgumentError('command needs process groups, which Windows does not have.');
  checkOptions('command', options, ['cwd', 'env', 'shell', 'user', 'output']);
  const shell = checkName('shell', options.shell ?? '/bin/sh');
  const [file, ...args] = toArgv(text, shell);
  const folder = options.cwd === undefined ? undefined : checkName('cwd', options.cwd);
  const cwd = folder === undefined || isInHome(folder) ? folder : resolve(folder);
  const added = checkEnv(options.env ?? {});
  const user = options.user === undefined ? undefined : checkName('user', options.user);
  const keepsOutput = checkChoice('output', options.output ?? 'keep', ['keep', 'discard']) === 'keep';

  const handler = handlerFor(async (run) => {
    const identity = identityOf(user);
    const env = { ...loginVariables(shell), ...process.env, ...identity.env, ...added, ...variablesOf(run) };
    const program = { ...identity, file, args, env, cwd: folderFor(cwd, env, added?.HOME !== undefined) };
    const reader = readerFor(run, keepsOutput);
    const exit = await runProgram(program, reader, run.signal).catch((error: unknown) => notStarted(program, error));
    if (exit.code === 0) return;
    const ending = exit.code === null ? `was ended by ${String(exit.signal)}` : `exited with code ${exit.code}`;
    const output = reader?.tail.trim();
    throw new CommandFailedError(`The command ${ending}${output ? `: ${output}` : '.'}`, exit.code);
  });
  // The scheduler shows this in `get` and `list`.
  return Object.assign(handler, { command: typeof text === 'string' ? text : text.join(' ') });
}
