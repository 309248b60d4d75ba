import { hasMethod, invalid, isThenable } from '../errors/checks.js';
import { printFailure } from '../errors/print.js';

/** What a line is about. `err` is the name under which pino expects an error. */
export interface LogFields {
  job?: string;
  runId?: string;
  err?: unknown;
  [field: string]: unknown;
}

/** A logger in the style of pino: the fields come first, and then the message. */
export interface Logger {
  debug(fields: LogFields, message: string): void;
  info(fields: LogFields, message: string): void;
  warn(fields: LogFields, message: string): void;
  error(fields: LogFields, message: string): void;
}

const LEVELS = ['debug', 'info', 'warn', 'error'] as const;

export const consoleLogger: Logger = {
  debug: () => undefined,
  info: () => undefined,
  warn: (_, message) => console.warn('tickwright: %s', message),
  error: ({ err }, message) => printFailure(message.replace(/ failed$/, ''), err),
};

/** Gives a logger that never throws, since the engine logs in the middle of other work. */
export function checkLogger(given: unknown): Logger {
  if (given === undefined) return consoleLogger;
  if (!hasMethod(given, 'warn') || !hasMethod(given, 'error'))
    throw invalid('logger', 'an object with warn and error methods, such as a pino logger', given);
  const guarded = (level: keyof Logger) => (fields: LogFields, message: string) => {
    const fallBack = (fault: unknown): void => {
      consoleLogger[level](fields, message);
      printFailure('the logger', fault);
    };
    try {
      const returned = (given as Partial<Record<keyof Logger, (...args: unknown[]) => unknown>>)[level]?.(
        fields,
        message,
      );
      if (isThenable(returned)) returned.then(undefined, fallBack);
    } catch (fault) {
      fallBack(fault);
    }
  };
  return Object.fromEntries(LEVELS.map((level) => [level, guarded(level)])) as Record<keyof Logger, Logger['warn']>;
}
