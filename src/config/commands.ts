// The handler of a job that has a `command`.
import { existsSync } from 'node:fs';
import type { Path } from '../errors/path.js';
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

function readFolder(written: string, { folder, path, problems }: Place): string | undefined {
  const cwd = problems.attempt([...path, 'cwd'], () =>
    isInHome(written) ? withVariables(written) : pathIn(folder, written),
  );
  if (cwd !== undefined && !isInHome(cwd) && !existsSync(cwd))
    problems.add([...path, 'cwd'], `There is no folder ${cwd}.`);
  return cwd;
}

/** A name with no `/` is looked for on the PATH. */
function readShell(written: string, { folder, path, problems, toRun }: Place): string | undefined {
  const name = problems.attempt([...path, 'shell'], () => withVariables(written));
  if (!name?.includes('/')) return name;
  const shell = pathIn(folder, name);
  if (toRun && !existsSync(shell)) problems.add([...path, 'shell'], `There is no shell ${shell}.`);
  return shell;
}

/** @param layers - Each overrides those before it, but their variables add up. */
export function readCommand(text: string, layers: readonly CommandOptions[], place: Place): JobHandler {
  const { path, problems, toRun } = place;
  const { cwd = '.', shell, user, output } = Object.assign({}, ...layers) as CommandOptions;
  if (toRun && user !== undefined) problems.attempt([...path, 'user'], () => accountToRunAs(user));
  return command(text, {
    cwd: readFolder(cwd, place),
    env: Object.assign({}, ...layers.map(({ env }) => env)) as CommandOptions['env'],
    shell: shell && readShell(shell, place),
    user,
    output,
  });
}
