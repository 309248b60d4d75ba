import { Logger as NestLogger } from '@nestjs/common';
import { messageOf, withoutPasswords } from '../errors/show.js';
import type { SchedulerOptions } from '../index.js';

/** Sends warnings and errors to the application's own log. */
export function nestLogger(): SchedulerOptions['logger'] {
  const logger = new NestLogger('Tickwright');
  const line = (message: string, runId?: string): string => (runId ? `${message} (${runId})` : message);
  return {
    warn: ({ runId }, message) => logger.warn(line(message, runId)),
    error({ err, runId }, message) {
      const stack = (err as Error | null | undefined)?.stack;
      logger.error(withoutPasswords(`${line(message, runId)}: ${messageOf(err)}`), stack && withoutPasswords(stack));
    },
  };
}
