// The first attempt hangs and is timed out, the second throws, and the third succeeds. Together they are one run.
import { setTimeout as sleep } from 'node:timers/promises';
import { Task, TimerTriggerPolicy } from 'tickwright';

async function upload(task, { attempt, signal }) {
  console.log(`attempt ${attempt}`);
  if (attempt === 1) await sleep(60_000, undefined, { signal });
  if (attempt === 2) throw new Error('the server is busy');
}

const task = new Task(upload, new TimerTriggerPolicy(0, '1h'), {
  maxCount: 1,
  timeout: '200ms',
  retry: { attempts: 3, delay: '50ms' },
});
task.on('success', (run) => console.log(`run ${task.triggerCount} succeeded on attempt ${run.attempt}`));
await task.startup().finished;

// Prints:
// attempt 1
// attempt 2
// attempt 3
// run 1 succeeded on attempt 3
