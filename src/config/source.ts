// Where settings come from: a settings file, a crontab or an object.
import { basename, dirname, resolve } from 'node:path';
import { isRecord } from '../errors/checks.js';
import { show } from '../errors/show.js';
import { toZone } from '../time/zone-names.js';
import { readCrontab } from './crontab/crontab.js';
import { readSettingsFile, readText, type Settings } from './document.js';
import { Problems } from './problems.js';

export interface SourceOptions {
  /** Default: the working directory. */
  readonly baseDir?: string;
  readonly crontab?: boolean;
  /** Whether it is a crontab with a user column. */
  readonly system?: boolean;
  /** A SQLite file, for settings that name no store. */
  readonly store?: string;
  /** Whether only its store is wanted, so that a crontab's bad lines do not matter. */
  readonly isForStore?: boolean;
  /** Whether its jobs are running already. */
  readonly isReload?: boolean;
}

export interface Source extends Settings {
  readonly fileName: string | undefined;
  /** What its paths are relative to. */
  readonly folder: string;
  readonly problems: Problems;
}

function hostZoneName(problems: Problems): string {
  try {
    return toZone(undefined).name;
  } catch {
    const { TZ } = process.env;
    const fault = TZ === undefined ? "The host's time zone has no name" : `TZ is ${show(TZ)}, which is no time zone`;
    problems.add([], `${fault}. Set TZ in the environment to a name such as Europe/Berlin or UTC.`, null);
    return 'UTC';
  }
}

/** The caller throws its problems, together with those that it finds in the settings. */
async function readCrontabFile(file: string, options: SourceOptions, problems: Problems): Promise<Settings> {
  const text = await readText(file, problems, /^\s*#/);
  // `generate > crontab` empties the file long before it writes to it.
  if (options.isReload && text === '')
    problems.fail('It is empty, as a file is while it is being written. For no jobs, leave a comment in it.');
  const settings = readCrontab(text, options.system ?? false, options.isForStore ? new Problems(file) : problems);
  // A stored job keeps the zone that it was first given, unless one is named. Cron follows the host's.
  return { value: { timeZone: hostZoneName(problems), ...settings }, keysAt: () => [] };
}

function addStore({ value }: Settings, path: string, problems: Problems): void {
  if (path.includes('://'))
    problems.fail('--store takes a SQLite file. A server goes in a settings file, under store.');
  if (!isRecord(value)) return;
  if (value.store !== undefined) problems.fail('It has a store of its own, so leave out --store.');
  value.store = { sqlite: resolve(path) };
}

export async function readSource(given: string | object, options: SourceOptions): Promise<Source> {
  const baseDir = resolve(options.baseDir ?? '.');
  if (typeof given !== 'string') {
    const problems = new Problems('The configuration');
    return { value: given, keysAt: () => [], fileName: undefined, folder: baseDir, problems };
  }
  const file = resolve(baseDir, given);
  const problems = new Problems(given);
  const isCrontab = options.crontab === true || options.system === true;
  const settings = await (isCrontab ? readCrontabFile(file, options, problems) : readSettingsFile(file, problems));
  if (options.store !== undefined) addStore(settings, options.store, problems);
  return { ...settings, fileName: basename(file), folder: dirname(file), problems };
}
