// Where settings come from: a settings file, a crontab or an object.
import { basename, dirname, resolve } from 'node:path';
import { isRecord } from '../errors/checks.js';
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
}

export interface Source extends Settings {
  readonly fileName: string | undefined;
  /** What its paths are relative to. */
  readonly folder: string;
  readonly problems: Problems;
}

async function readCrontabFile(file: string, options: SourceOptions, problems: Problems): Promise<Settings> {
  const text = await readText(file, problems);
  const settings = readCrontab(text, options.system ?? false, options.isForStore ? new Problems(file) : problems);
  problems.throwIfAny();
  // A stored job keeps the zone that it was first given, unless one is named. Cron follows the host's.
  return { value: { timeZone: toZone(undefined).name, ...settings }, keysAt: () => [] };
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
