import { readFileSync } from 'node:fs';
import { InvalidArgumentError } from '../errors/errors.js';
import { show } from '../errors/show.js';

export interface Account {
  readonly name: string;
  readonly uid: number;
  readonly gid: number;
  readonly home: string;
}

/** By its name or its number. */
export function findAccount(user: string): Account | undefined {
  for (const line of readFileSync('/etc/passwd', 'utf8').split('\n')) {
    const [name = '', , uid, gid, , home = '/'] = line.split(':');
    if (name === user || uid === user) return { name, uid: Number(uid), gid: Number(gid), home };
  }
  return undefined;
}

/** The account, if this process is able to run a command as that user. */
export function accountToRunAs(user: string): Account {
  const account = findAccount(user);
  if (account === undefined) throw new InvalidArgumentError(`There is no user ${show(user)} in /etc/passwd.`);
  if (process.geteuid?.() === 0 || process.geteuid?.() === account.uid) return account;
  throw new InvalidArgumentError(
    `Only root can run a command as the user ${show(user)}. Start this process as root, or as that user.`,
  );
}
