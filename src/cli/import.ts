import { stringify } from 'yaml';
import { readConfig } from '../config/config.js';
import { readSource, type SourceOptions } from '../config/source.js';
import { printError } from './output.js';

/** Prints a settings file that does what the crontab does. */
export async function importCrontab(file: string, { system, store }: SourceOptions): Promise<void> {
  const options = { crontab: true, system, store };
  for (const warning of (await readConfig(file, options)).warnings) printError(`warning: ${warning}`);
  const { value } = await readSource(file, options);
  // The file may be for another machine, so it gets neither this one's zone nor this one's folder.
  const settings = { timeZone: undefined, store: store && { sqlite: store } };
  process.stdout.write(
    stringify({ ...settings, ...(value as object), ...settings }, { lineWidth: 0, blockQuote: false }),
  );
}
