// A system crontab has a user before each command, and nothing in the file says so.
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { findAccount } from '../../handlers/account.js';

export const USER_NAME = /^[A-Za-z_][\w.-]*\$?$/;

const SHELL_WORDS =
  /^(?:\.|:|\[\[?|!|\{|case|cd|command|echo|eval|exec|export|for|if|kill|printf|set|source|test|time|trap|true|ulimit|umask|until|while)$/;
// A file is often checked on a machine that lacks the programs that it runs.
const USUAL_PROGRAMS =
  /^(?:bash|bun|bundle|certbot|chronic|curl|deno|docker|flock|java|logrotate|mysqldump|node|npm|npx|perl|pg_dump|php[\d.]*|pnpm|python[\d.]*|rclone|restic|rsync|ruby|run-parts|sh|sqlite3|sudo|wget|yarn|zsh)$/;
const USUAL_USERS = /^(?:root|nobody|www-data|apache|daemon|ubuntu)$/;
const STARTS_A_COMMAND = /^(?:[/~$({]|\.\.?\/|\w+=)/;

function isProgram(word: string, path: string): boolean {
  if (SHELL_WORDS.test(word) || USUAL_PROGRAMS.test(word)) return true;
  return USER_NAME.test(word) && path.split(':').some((folder) => existsSync(join(folder, word)));
}

/** Many a program's first argument is also on the PATH, as in `git diff`, so the PATH is no guide here. */
function isSecondCommand(first: string, second: string): boolean {
  const program = basename(second);
  return program === first || USUAL_PROGRAMS.test(program) || /^(?:cd|test|if|\[)$/.test(second);
}

/**
 * The first word of the command, if it seems to be a user's name.
 *
 * @param path - The PATH that the command would have.
 */
export function seemingUser(command: string, path: string): string | null {
  const [first = '', second] = command.split(/\s+/);
  if (second === undefined || !USER_NAME.test(first)) return null;
  if (USUAL_USERS.test(first)) return first;
  // Some accounts share the name of a program, as node, git and mysql do.
  if (isProgram(first, path)) return findAccount(first) && isSecondCommand(first, second) ? first : null;
  return findAccount(first) || STARTS_A_COMMAND.test(second) || isProgram(second, path) ? first : null;
}
