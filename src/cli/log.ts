import { messageOf } from '../errors/show.js';
import { RateLimitError } from '../runs/retry.js';
import type { LogFields } from '../scheduler/logger.js';
import { toErrorData } from '../scheduler/model/error-data.js';
import type { Scheduler, SchedulerOptions } from '../scheduler/scheduler.js';
import { systemClock } from '../time/clock.js';
import { formatDuration } from '../time/duration.js';
import { toIso } from '../time/instant.js';
import { errorText, printError, printLine, timeTaken } from './output.js';

// If whatever reads the log falls this far behind, jobs' output is left out of it.
const MOST_UNREAD = 16 * 2 ** 20;

/** The log of `tickwright run`: one line for each thing that happens, as text or JSON. */
export class Log {
  private linesDropped = 0;

  constructor(private readonly json: boolean) {}

  say(event: string, message: string, details: object = {}): void {
    const time = toIso(systemClock.now());
    printLine(this.json ? JSON.stringify({ time, event, message, ...details }) : `${time} ${message}`);
  }

  error(message: string, name: string | null = null): void {
    if (this.json) this.say('error', message, { name });
    else printError(`${toIso(systemClock.now())} error: ${message}`);
  }

  warn(message: string, details: object = {}): void {
    if (this.json) this.say('warning', message, details);
    else printError(`${toIso(systemClock.now())} warning: ${message}`);
  }

  private output(line: string, { job = '', runId }: LogFields): void {
    if (process.stdout.writableLength > MOST_UNREAD) {
      if (this.linesDropped++ === 0) process.stdout.once('drain', () => this.tellOfDropped());
      return;
    }
    this.say('output', this.json ? line : `${job}: ${line}`, { name: job, id: runId });
  }

  private tellOfDropped(): void {
    this.warn(`${this.linesDropped} lines of output were left out, because the log was not read fast enough`);
    this.linesDropped = 0;
  }

  /** For the jobs' output, the scheduler's own warnings, and the errors that it has no event for. */
  get logger(): SchedulerOptions['logger'] {
    return {
      info: (fields, message) => fields.kind === 'output' && this.output(message, fields),
      warn: ({ job = null, ...fields }, message) => this.warn(message, { name: job, ...fields }),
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
        `${name} ${outcome} ${entry.startTime === null ? 'before it started' : `in ${took}`} (${notes.filter(Boolean).join(', ')})${error ? `: ${errorText(error)}` : ''}`,
        // Its lines have been logged already.
        { name, ...entry, output: undefined },
      );
    });
    scheduler.on('retry', (error, { name, id, attempt }, delay) => {
      const isRateLimit = error instanceof RateLimitError;
      const what = isRateLimit ? 'met a rate limit' : `failed attempt ${attempt}`;
      const cause = isRateLimit ? error.cause : error;
      const why = cause === undefined ? '' : `: ${errorText(toErrorData(cause))}`;
      const message = `${name} ${what}, and retries in ${formatDuration(delay)}${why}`;
      this.say('retry', message, { name, id, attempt, delay });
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
