// The handler of a job that has a `command`.
import { existsSync } from 'node:fs';
import type { Path } from '../errors/path.js';
import { messageOf, show } from '../errors/show.js';
import { accountToRunAs } from '../handlers/account.js';
import { command, type CommandOptions, isInHome } from '../handlers/command.js';
import type { JobHandler } from '../scheduler/handler.js';
import type { Problems } from './problems.js';
import { pathIn, withVariables } from './variables.js';

interface Place {
  readonly folder: string;
  readonly path: Path;
  readonly problems: Problems;
  readonly toRun: boolean;
}

/** A file is often checked on a machine other than the one that runs it, so only `run` refuses what this one lacks. */
function lacks(key: string, message: string, { path, problems, toRun }: Place): void {
  if (toRun) problems.add([...path, key], message);
  else problems.warn(problems.lineOf([...path, key]), `${message} Here, \`tickwright run\` would refuse the file.`);
}

function checkUser(user: string, place: Place): void {
  try {
    accountToRunAs(user);
  } catch (error) {
    lacks('user', messageOf(error), place);
  }
}

/** @param home - The `HOME` that the file gives the command, if it gives one. */
function readFolder(written: string, home: string | undefined, { folder, path, problems }: Place): string | undefined {
  const cwd = problems.attempt([...path, 'cwd'], () =>
    isInHome(written) ? withVariables(written) : pathIn(folder, written),
  );
  if (cwd !== undefined && !isInHome(cwd) && !existsSync(cwd))
    problems.add([...path, 'cwd'], `There is no folder ${cwd}.`);
  if (isInHome(written) && home !== undefined && !existsSync(home))
    problems.add([...path, 'cwd'], `There is no folder ${show(home)}, which HOME is set to.`);
  return cwd;
}

/** A name with no `/` is looked for on the PATH. */
function readShell(written: string, place: Place): string | undefined {
  const { folder, path, problems } = place;
  const name = problems.attempt([...path, 'shell'], () => withVariables(written));
  if (!name?.includes('/')) return name;
  const shell = pathIn(folder, name);
  if (!existsSync(shell)) lacks('shell', `There is no shell ${shell}.`, place);
  return shell;
}

/** @param layers - Each overrides those before it, but their variables add up. */
export function readCommand(text: string, layers: readonly CommandOptions[], place: Place): JobHandler {
  const { cwd = '.', shell, user, output } = Object.assign({}, ...layers) as CommandOptions;
  const env = Object.assign({}, ...layers.map((layer) => layer.env)) as CommandOptions['env'];
  if (user !== undefined) checkUser(user, place);
  return command(text, {
    cwd: readFolder(cwd, env?.HOME, place),
    env,
    shell: shell && readShell(shell, place),
    user,
    output,
  });
}
