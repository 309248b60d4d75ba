// An error in one line. The dashboard's page uses it too, so it imports only a type.
import type { ErrorData } from './error-data.js';

const MAX_LENGTH = 200;
// Addresses, ids and numbers differ from job to job. A status or an exit code says what went wrong, so it stays.
const PARTICULARS =
  /[\w.+-]+@[\w.-]+|\b[\da-f-]{16,}\b|\b[a-z]+_(?=[a-z]*\d)\w+|(?<!(?:^|\b(?:status|code|http|error|answered|returned):? ))(?<!\w)\d(?:[\w.:-]*\w)?/gi;

/** With its innermost cause, since messages such as "fetch failed" say little. An `AggregateError` often has none. */
export function summaryOf(error: ErrorData): string {
  const lines = error.message.trim().split('\n');
  const [first = ''] = lines;
  // A command's error ends with the last that it printed, which is where it says what went wrong.
  const isCommand = error.code === 'ERR_COMMAND_FAILED' && lines.length > 1;
  const own = isCommand ? `${first.split(': ')[0] ?? ''}: ${lines.at(-1) ?? ''}` : first;
  const inner = error.cause ?? error.errors?.[0];
  const reason = inner ? summaryOf(inner) : '';
  if (own.includes(reason)) return own || (error.code ?? error.name);
  return own === '' ? reason : `${own.replace(/[.:]$/, '')}: ${reason}`;
}

/** The same for all the jobs that fail in the same way. */
export function causeOfError(error: ErrorData, jobName: string): string {
  const summary = summaryOf(error).replaceAll(JSON.stringify(jobName), '"…"');
  return summary.slice(0, MAX_LENGTH).replace(PARTICULARS, '…');
}
