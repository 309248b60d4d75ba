// `${NAME}` in a path or a URL.
import { resolve } from 'node:path';
import { InvalidArgumentError } from '../errors/errors.js';
import { show } from '../errors/show.js';

function variable(name: string): string {
  // Taken as written, a shell's `${NAME:-default}` would name a file that nobody meant.
  if (!/^\w+$/.test(name))
    throw new InvalidArgumentError(
      `Only a variable's name can stand in \${…}; got ${show(name.replace(/(\W).*/s, '$1…'))}.`,
    );
  const value = process.env[name];
  if (value) return value;
  throw new InvalidArgumentError(`The environment variable ${name} is not set.`);
}

export function withVariables(text: string): string {
  return text.replace(/\$\{([^}]*)\}/g, (_, name: string) => variable(name));
}

export function pathIn(folder: string, written: string): string {
  const [, bare] = /^\$(\w+)(?:\/|$)/.exec(written) ?? [];
  if (bare !== undefined) throw new InvalidArgumentError(`For an environment variable, write \${${bare}} with braces.`);
  return resolve(folder, withVariables(written));
}
