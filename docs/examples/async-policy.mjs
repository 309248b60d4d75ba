// A policy that looks up its times, here in an array that stands in for a database.
import { Task } from 'tickwright';

const outbox = ['welcome', 'reminder'].map((subject, index) => ({
  subject,
  sendAt: new Date(Date.now() + 100 * (index + 1)),
}));

const whenMailIsDue = {
  async calcNextTime() {
    return outbox[0]?.sendAt ?? null;
  },
};

await new Task(() => console.log(`sent the ${outbox.shift().subject}`), whenMailIsDue).startup().finished;

// Prints:
// sent the welcome
// sent the reminder
