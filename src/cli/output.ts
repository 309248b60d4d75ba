import { reasonOf, summaryOf } from '../scheduler/model/cause.js';
import type { ErrorData } from '../scheduler/model/error-data.js';
import type { HistoryEntry } from '../scheduler/model/history.js';
import { formatDuration } from '../time/duration.js';
import { formatInstant } from '../time/instant.js';
import { MINUTE } from '../time/units.js';
import { wallAt } from '../time/wall.js';
import type { Zone } from '../time/zone.js';

export interface JsonOption {
  json?: boolean;
}

/** Text from a job or an error must not start a line of its own, or steer the terminal. */
function printable(text: string): string {
  return text.replace(/(?!\t)[\p{Cc}\u2028\u2029]/gu, (character) =>
    character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** With its cause, since messages such as "fetch failed" say little. A command's output is left out, but for its end. */
export function errorText(error: ErrorData): string {
  if (error.message === '' || error.code === 'ERR_COMMAND_FAILED') return summaryOf(error);
  const reason = reasonOf(error);
  return error.message.includes(reason) ? error.message : `${error.message}: ${reason}`;
}

export function printLine(line: string): void {
  process.stdout.write(`${printable(line)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2).split('\n').map(printable).join('\n')}\n`);
}

export function printError(message: string): void {
  process.stderr.write(`${message.split('\n').map(printable).join('\n')}\n`);
}

/** @param notes - For each row, the lines to print under it. */
export function printTable(rows: readonly (readonly string[])[], notes: readonly (readonly string[])[] = []): void {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  for (const [index, row] of rows.entries()) {
    const cells = row.map((cell, column) => cell.padEnd(widths[column] ?? 0));
    printLine(cells.join('  ').trimEnd());
    for (const note of notes[index] ?? []) printLine(`  | ${note}`);
  }
}

/** `2027-01-04T09:00:00+01:00`, which any command also reads. */
export function localTime(date: Date | null, zone: Zone): string {
  if (date === null) return '-';
  const offset = Math.round((wallAt(zone, date.getTime()) - date.getTime()) / MINUTE) * MINUTE;
  const wall = new Date(date.getTime() + offset).toISOString().replace(/(\.000)?Z$/, '');
  return offset === 0 ? `${wall}Z` : `${wall}${offset < 0 ? '-' : '+'}${formatInstant(Math.abs(offset)).slice(11, 16)}`;
}

/** How long a run took. Missed slots, and a run that was cancelled while it waited, have no start. */
export function timeTaken({ startTime, endTime }: HistoryEntry): string {
  return startTime === null ? '-' : formatDuration(Math.max(Number(endTime) - Number(startTime), 0));
}
