import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { RunTimeoutError } from '../index.js';
import { sleep, within } from '../time/clock.js';
import { SECOND } from '../time/units.js';

export interface Exit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
  /** The end of what it wrote to standard output and standard error. */
  readonly output: string;
}

const OUTPUT_KEPT = 2000;
const KILL_AFTER = 2 * SECOND;
const LAST_OUTPUT_WITHIN = SECOND;
const LOOK_EVERY = 20;

/** Whether the group still has a process. The signal 0 only asks that. */
function signalGroup(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-pid, signal);
  } catch {
    return false;
  }
}

async function endGroup(pid: number): Promise<void> {
  signalGroup(pid, 'SIGTERM');
  for (let waited = 0; waited < KILL_AFTER && signalGroup(pid, 0); waited += LOOK_EVERY) await sleep(LOOK_EVERY);
  signalGroup(pid, 'SIGKILL');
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
  // A timeout is recorded at once, and what a command that hangs said last is the best clue to why.
  abort.addEventListener('abort', () => {
    if (abort.reason instanceof RunTimeoutError && output.trim())
      abort.reason.message += ` Its last output: ${output.trim()}`;
  });
  await Promise.race([exited, once(abort, 'abort')]);
  await endGroup(pid);
  // A process that has left the group may hold the pipes open for ever.
  await within(LAST_OUTPUT_WITHIN, closed);
  for (const stream of streams) stream.destroy();
  await exited;
  if (guard.kill('SIGKILL')) await once(guard, 'close');
  return { code: child.exitCode, signal: child.signalCode, output };
}
