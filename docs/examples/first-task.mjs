// A timer task that changes to a calendar policy, and ends at its maxCount. It takes about four seconds.
import { cron, Task, TimerTriggerPolicy } from 'tickwright';

const task = new Task(
  (task, run) => {
    const policy = task.policy instanceof TimerTriggerPolicy ? 'timer' : 'calendar';
    console.log(
      `${task.get('name')}: run ${task.triggerCount}, by the ${policy}, for ${run.scheduledTime.toISOString()}`,
    );
    if (task.triggerCount === 3) task.change(cron('* * * * * *'));
  },
  new TimerTriggerPolicy('100ms', '300ms'),
  6,
)
  .set('name', 'First Task')
  .startup();

await task.finished;
console.log(`${task.state} after ${task.triggerCount} runs`);

// Prints:
// First Task: run 1, by the timer, for …
// First Task: run 2, by the timer, for …
// First Task: run 3, by the timer, for …
// First Task: run 4, by the calendar, for ….000Z
// First Task: run 5, by the calendar, for ….000Z
// First Task: run 6, by the calendar, for ….000Z
// Disposed after 6 runs
