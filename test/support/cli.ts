import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually, execute, launch, ROOT } from './processes.js';

export const CLI = join(ROOT, 'dist/cli.js');

export const tickwright = (cwd, ...args) => execute(process.execPath, [CLI, ...args], { cwd });
export const jsonOf = async (cwd, ...args) => JSON.parse((await tickwright(cwd, ...args, '--json')).stdout);
export const prints = (process, pattern, stream = 'stdout') =>
  eventually(() => expect(process[stream]).toMatch(pattern));

/** `tickwright run`, once it has started. */
export async function startRun(args, options) {
  const process = launch([CLI, 'run', ...args], options);
  await eventually(() => expect(process.stdout, process.stderr).toMatch(/started/));
  return process;
}
