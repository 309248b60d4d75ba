import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { checkName, checkOptions, invalid, isRecord } from '../errors/checks.js';
import { messageOf, show } from '../errors/show.js';
import { InvalidArgumentError, TickwrightError } from '../index.js';
import { runInGroup } from './process-group.js';
import { type AnyHandler, type AnyRun, handlerFor } from './run.js';

export interface CommandOptions {
  /** Default: the working directory. */
  cwd?: string;
  /** Variables to add to this process's own. `undefined` leaves one out. */
  env?: Readonly<Record<string, string | undefined>>;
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

function toArgv(given: unknown): [string, ...string[]] {
  if (isText(given) && given.trim() !== '') return ['/bin/sh', '-c', given];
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

/** Runs text in `/bin/sh`, or a program with its arguments and no shell. An abort ends its whole process group. */
export function command(text: string | readonly string[], options: CommandOptions = {}): AnyHandler {
  if (process.platform === 'win32')
    throw new InvalidArgumentError('command needs process groups, which Windows does not have.');
  checkOptions('command', options, ['cwd', 'env']);
  const [file, ...args] = toArgv(text);
  const cwd = options.cwd === undefined ? undefined : resolve(checkName('cwd', options.cwd));
  const added = checkEnv(options.env ?? {});

  const notStarted = (error: unknown): never => {
    // Node gives the same error for a missing folder as for a missing program.
    const why = cwd !== undefined && !existsSync(cwd) ? `there is no folder ${cwd}` : messageOf(error);
    throw new CommandFailedError(`${show(file)} could not be started: ${why}`, null);
  };
  return handlerFor(async (run) => {
    const env = { ...process.env, ...added, ...variablesOf(run) };
    const { code, signal, output } = await runInGroup(file, args, { cwd, env }, run.signal).catch(notStarted);
    if (code === 0) return;
    const ending = code === null ? `was ended by ${String(signal)}` : `exited with code ${code}`;
    throw new CommandFailedError(`The command ${ending}${output.trim() ? `: ${output.trim()}` : '.'}`, code);
  });
}
