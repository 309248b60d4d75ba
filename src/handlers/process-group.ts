// Waiting for the processes of a group, and ending them.
import { readdir, readFile } from 'node:fs/promises';
import { sleep, within } from '../time/clock.js';
import { SECOND } from '../time/units.js';

const KILL_AFTER = 2 * SECOND;
const LOOK_EVERY = 20;

/** Whether the group still has a process. The signal 0 only asks that. */
function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}

async function isRunningIn(group: number, pid: string): Promise<boolean> {
  const status = await readFile(`/proc/${pid}/stat`, 'latin1').catch(() => '');
  // The program's name comes first, in brackets, and may hold anything.
  const [state, , itsGroup] = status.slice(status.lastIndexOf(')') + 2).split(' ');
  return state !== 'Z' && Number(itsGroup) === group;
}

async function findRunning(group: number): Promise<string | undefined> {
  const pids = (await readdir('/proc')).filter((name) => /^\d+$/.test(name));
  for (const pid of pids.sort((a, b) => Number(b) - Number(a))) if (await isRunningIn(group, pid)) return pid;
  return undefined;
}

/**
 * Resolves when the group has ended, or `giveUp` is aborted. A process that has ended stays in its group as a zombie
 * until it is collected, which never happens in a container with no init. So on Linux each process is looked at.
 */
export async function groupEnded(group: number, giveUp: AbortSignal): Promise<void> {
  let running: string | undefined;
  while (!giveUp.aborted && signalGroup(group, 0)) {
    if (process.platform === 'linux' && (running === undefined || !(await isRunningIn(group, running)))) {
      // A process may start another and end during one look.
      running = (await findRunning(group)) ?? (await findRunning(group));
      if (running === undefined) return;
    }
    await sleep(LOOK_EVERY);
  }
}

/** Asks the group to end, and kills what is left of it after a while. */
export async function endGroup(group: number): Promise<void> {
  const giveUp = new AbortController();
  const ended = groupEnded(group, giveUp.signal);
  signalGroup(group, 'SIGTERM');
  await within(KILL_AFTER, ended);
  signalGroup(group, 'SIGKILL');
  // A process that is stuck in the kernel outlasts even that.
  await within(KILL_AFTER, ended);
  giveUp.abort();
}
