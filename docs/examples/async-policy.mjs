// A policy that looks up its times, here in an array that stands in for a database.
import { Task } from 'tickwright';

const outbox = ['welcome', 'reminder'].map((subject) => ({
  subject,
  sendAt: new Date(Date.now() + 100),
}));

const whenMailIsDue = {
  async calcNextTime(triggerCount, lastTime) {
    if (outbox.length === 0) return null;
    // Each slot must be later than the one before, even if two mails are due together.
    return new Date(Math.max(outbox[0].sendAt, lastTime.getTime() + 1));
  },
};

await new Task(() => console.log(`sent the ${outbox.shift().subject}`), whenMailIsDue).startup().finished;

// Prints:
// sent the welcome
// sent the reminder
