import { nextTimes, Task } from 'tickwright';
import { VirtualClock } from 'tickwright/testing';

export const START = Date.parse('2027-01-01T00:00Z');
export const UTC = { timeZone: 'UTC' };
export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** ISO text without the zeros at its end. */
export const iso = (time) => new Date(time).toISOString().replace(/(:00)?\.000Z$/, 'Z');
export const preview = (policy, count, from = START) => nextTimes(policy, count, from).map(iso);
export const sinceStart = (time) => (time === null ? null : +time - START);

/** A task on a virtual clock, with what it did recorded as milliseconds since the start. */
export function watchedTask(policy, options = {}, body = () => {}) {
  const clock = options.clock ?? new VirtualClock(START);
  const seen = { starts: [], slots: [], missed: [], errors: [], states: [] };
  const task = new Task(
    (task, run) => {
      seen.starts.push(sinceStart(clock.now()));
      seen.slots.push(sinceStart(run.scheduledTime));
      return body({ task, run, clock });
    },
    policy,
    { clock, ...options },
  );
  task.on('missed', ({ from, until, count, reason }) =>
    seen.missed.push([sinceStart(from), sinceStart(until), count, reason]),
  );
  task.on('error', (error) => seen.errors.push(error));
  task.on('state', (to) => seen.states.push(to));
  return { task, clock, ...seen };
}

/** A policy that gives these answers in turn: offsets from the start, or anything else as it is. */
export function scripted(...answers) {
  const asked = [];
  return {
    asked,
    calcNextTime(triggerCount, lastTime, context) {
      asked.push({ triggerCount, lastTime: sinceStart(lastTime), context });
      const answer = answers.length > 0 ? answers.shift() : null;
      if (answer instanceof Error) throw answer;
      return typeof answer === 'number' ? new Date(START + answer) : answer;
    },
  };
}
