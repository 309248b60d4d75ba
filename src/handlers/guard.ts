// A group of its own gets no signal when this process dies. So a shell waits for that on its input, and then kills it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';

// Node.js can only give a child a socket, which the child cannot open again as /dev/stdout. So the shell also makes a
// real pipe, and prints the path at which Linux shows it. Other systems have no such path, and do not need one.
const SCRIPT = `
exec 3<&0
: | {
  exec 4<&0
  read -r pid _ < /proc/self/stat
  echo "\${pid:+/proc/$pid/fd/4}"
  read -r group <&3 && { read -r _ <&3 || kill -KILL "-$group"; }
}`;

export interface Guard {
  /** Where an unused pipe can be opened, until the guard is dismissed. */
  readonly pipePath: string | null;
  watch(group: number): void;
  dismiss(): Promise<void>;
}

export async function startGuard(): Promise<Guard> {
  const shell = spawn('/bin/sh', ['-c', SCRIPT], { detached: true, stdio: ['pipe', 'pipe', 'ignore'] });
  await once(shell, 'spawn');
  const closed = once(shell, 'close');
  shell.stdin.on('error', () => undefined);
  const [line] = (await Promise.race([once(shell.stdout, 'data'), closed.then(() => [''])])) as unknown[];
  let isWatching = false;
  return {
    pipePath: String(line).trim() || null,
    watch(group) {
      isWatching = true;
      shell.stdin.write(`${group}\n`);
    },
    async dismiss() {
      shell.stdin.end(isWatching ? 'ended\n' : '');
      await closed;
    },
  };
}
