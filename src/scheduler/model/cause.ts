// An error in one line. The dashboard's page uses it too, so it imports only a type.
import type { ErrorData } from './error-data.js';

const MAX_LENGTH = 200;
// A status or an exit code says what went wrong, so it stays.
const STATUS =
  /(?<=^|: |\b(?:status|code|http(?:\/[\d.]+)?|error|with|answered|returned) )[45]\d\d\b(?![.:]\d)|(?<=\bcode )\d{1,3}\b/gi;
const RUN_ID = /"[^"]*@\d{4}-\d\d-\d\dT[\d:.]+Z(?:#\d+)?"/g;
// Addresses, ids and other numbers differ from job to job.
const PARTICULARS = /[\w.+-]+@[\w.-]+|\b[\da-f-]{16,}\b|\b[a-z]+_(?=[a-z]*\d)\w+|\b\d(?:[\w.:-]*\w)?/gi;

/** With its innermost cause, since messages such as "fetch failed" say little. An `AggregateError` often has none. */
export function summaryOf(error: ErrorData): string {
  const lines = error.message.trim().split('\n');
  const [first = ''] = lines;
  // A command's error ends with the last that it printed, which is where it says what went wrong.
  const isCommand = error.code === 'ERR_COMMAND_FAILED' && lines.length > 1;
  // A first line such as "{" says nothing.
  const opening = /\p{L}/u.test(first) ? first : lines.map((line) => line.trim()).join(' ');
  const own = isCommand ? `${first.split(': ')[0] ?? ''}: ${lines.at(-1) ?? ''}` : opening;
  const reason = reasonOf(error);
  if (own.includes(reason)) return [own, error.code, error.name].find(Boolean) ?? 'Error';
  return own === '' ? reason : `${own.replace(/[.:]$/, '')}: ${reason}`;
}

/** The summary of what caused the error. It is empty if nothing did. */
export function reasonOf({ cause, errors }: ErrorData): string {
  const inner = cause ?? errors?.[0];
  return inner ? summaryOf(inner) : '';
}

/** The same for all the jobs that fail in the same way. */
export function causeOfError(error: ErrorData, jobName: string): string {
  const summary = summaryOf(error)
    .replaceAll(JSON.stringify(jobName), '"…"')
    .replace(RUN_ID, '"…"')
    .slice(0, 3 * MAX_LENGTH);
  const statuses = new Set(Array.from(summary.matchAll(STATUS), ({ index }) => index));
  const masked = summary.replace(PARTICULARS, (text, index: number) =>
    statuses.has(index) && text.length <= 3 ? text : '…',
  );
  // Half of a character would not survive a URL.
  return masked.slice(0, MAX_LENGTH).replace(/\p{Surrogate}/gu, '');
}
