// A shell command fails with its output, and a timeout ends a thread that is in an endless loop.
import { isMainThread } from 'node:worker_threads';
import { Scheduler } from 'tickwright';
import { command, inWorker } from 'tickwright/handlers';

export function spin() {
  while (true);
}

// The thread loads this same file, for `spin`.
if (isMainThread) {
  const scheduler = new Scheduler()
    .add('shell', command('echo "no disk for $TICKWRIGHT_JOB_NAME"; exit 2'), null)
    .add('thread', inWorker(import.meta.url, { exportName: 'spin' }), null, { timeout: '300ms' });
  scheduler.on('error', (error) => console.log(error.message));
  await scheduler.start();
  await scheduler.runNow('shell', { wait: true });
  await scheduler.runNow('thread', { wait: true });
  await scheduler.stop();
}

// Prints:
// The command exited with code 2: no disk for shell
// The attempt took longer than its timeout of 300ms.
