// A job hangs. The logger warns of it and health() reports it, while a middleware sees every attempt.
import { every, Scheduler } from 'tickwright';
import { VirtualClock } from 'tickwright/testing';

const clock = new VirtualClock('2027-01-01T00:00Z');
const print = (fields) => console.log('logged:', fields.kind, fields.runId);
const scheduler = new Scheduler({ clock, logger: { warn: print, error: print } });
scheduler.use((run, next) => {
  console.log('attempt:', run.id);
  return next();
});
await scheduler.add('sync', () => clock.sleep('30d'), every('1h')).start();
await clock.advance('3h');

for (const { name, kind } of (await scheduler.health()).problems) console.log('problem:', name, kind);

// Prints:
// attempt: sync@2027-01-01T01:00:00.000Z
// logged: overrunning sync@2027-01-01T01:00:00.000Z
// problem: sync overrunning
