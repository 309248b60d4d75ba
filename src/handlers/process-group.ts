import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { within } from '../time/clock.js';
import { SECOND } from '../time/units.js';

export interface Exit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
  /** The end of what it wrote to standard output and standard error. */
  readonly output: string;
}

const OUTPUT_KEPT = 2000;
const KILL_AFTER = 2 * SECOND;

function signalGroup(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-pid, signal);
  } catch {
    // All of its processes have ended.
  }
}

/** A group of its own gets no signal when this process dies, so a shell waits for that on a pipe, and then kills it. */
function startGuard(pid: number): ChildProcess {
  const guard = spawn('/bin/sh', ['-c', `read _; kill -KILL -${pid}`], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  return guard.on('error', () => undefined);
}

/** Runs a program in a process group of its own. It settles when the program has ended, and its group with it. */
export async function runInGroup(
  file: string,
  args: readonly string[],
  options: Pick<SpawnOptions, 'cwd' | 'env'>,
  abort: AbortSignal,
): Promise<Exit> {
  const child = spawn(file, args, { ...options, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  const { pid } = child;
  if (pid === undefined) throw (await once(child, 'error'))[0];
  const guard = startGuard(pid);
  const streams = [child.stdout, child.stderr];
  let output = '';
  for (const stream of streams)
    stream.setEncoding('utf8').on('data', (text: string) => (output = (output + text).slice(-OUTPUT_KEPT)));

  const [exited, closed] = [once(child, 'exit'), once(child, 'close')];
  await Promise.race([exited, once(abort, 'abort')]);
  signalGroup(pid, 'SIGTERM');
  // The pipes close when the last process that has them has ended.
  await within(KILL_AFTER, closed);
  signalGroup(pid, 'SIGKILL');
  for (const stream of streams) stream.destroy();
  await exited;
  if (guard.kill('SIGKILL')) await once(guard, 'close');
  return { code: child.exitCode, signal: child.signalCode, output };
}
