import { Logger as NestLogger } from '@nestjs/common';
import { messageOf } from '../errors/show.js';
import type { SchedulerOptions } from '../index.js';

/** Sends warnings and errors to the application's own log. */
export function nestLogger(): SchedulerOptions['logger'] {
  const logger = new NestLogger('Tickwright');
  return {
    warn: (_, message) => logger.warn(message),
    error: ({ err, runId }, message) =>
      logger.error(
        `${message}${runId ? ` (${runId})` : ''}: ${messageOf(err)}`,
        (err as Error | null | undefined)?.stack,
      ),
  };
}
