import { messageOf, withoutPasswords } from '../errors/show.js';
import { RateLimitError } from '../runs/retry.js';
import type { Scheduler, SchedulerOptions } from '../scheduler/scheduler.js';
import { systemClock } from '../time/clock.js';
import { formatDuration } from '../time/duration.js';
import { toIso } from '../time/instant.js';
import { printError, printLine, timeTaken } from './output.js';

/** The log of `tickwright run`: one line for each thing that happens, as text or JSON. */
export class Log {
  constructor(private readonly json: boolean) {}

  say(event: string, message: string, details: object = {}): void {
    const time = toIso(systemClock.now());
    printLine(this.json ? JSON.stringify({ time, event, message, ...details }) : `${time} ${message}`);
  }

  error(message: string, name: string | null = null): void {
    if (this.json) this.say('error', message, { name });
    else printError(`${toIso(systemClock.now())} error: ${message}`);
  }

  /** For the scheduler's own warnings, and the errors that it has no event for. */
  get logger(): SchedulerOptions['logger'] {
    return {
      warn: ({ job = null, ...fields }, message) => {
        if (this.json) this.say('warning', message, { name: job, ...fields });
        else printError(`${toIso(systemClock.now())} warning: ${message}`);
      },
      error: ({ job, err }, message) => this.error(`${message}: ${messageOf(err)}`, job),
    };
  }

  follow(scheduler: Scheduler): void {
    scheduler.on('afterRun', ({ name }, entry) => {
      const { outcome, attempts, scheduledTime, trigger, error } = entry;
      const took = timeTaken(entry);
      const notes = [
        trigger !== 'schedule' && trigger,
        attempts > 1 && `${attempts} attempts`,
        `for ${scheduledTime.toISOString()}`,
      ];
      this.say(
        'run',
        `${name} ${outcome} in ${took} (${notes.filter(Boolean).join(', ')})${error ? `: ${error.message}` : ''}`,
        { name, ...entry },
      );
    });
    scheduler.on('retry', (error, { name, id, attempt }, delay) => {
      const what = error instanceof RateLimitError ? 'met a rate limit' : `failed attempt ${attempt}`;
      const message = `${name} ${what}, and retries in ${formatDuration(delay)}: ${messageOf(error)}`;
      this.say('retry', withoutPasswords(message), { name, id, attempt, delay });
    });
    scheduler.on('missed', (missed) => {
      const { name, count, from, until, reason } = missed;
      this.say(
        'missed',
        `${name} missed ${count} from ${from.toISOString()} to ${until.toISOString()} (${reason})`,
        missed,
      );
    });
    // A run's error is on that run's line.
    scheduler.on('error', (error, run, name) => run ?? this.error(messageOf(error), name));
  }
}
