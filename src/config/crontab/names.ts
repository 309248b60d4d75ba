// A line's name comes from its command, so that its history survives edits to the file.
import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { addTo } from '../../time/maps.js';
import type { Entry } from './lines.js';

const MOST_WORDS = 3;
const LONGEST_STEM = 40;
const PREAMBLE = /^(?:cd|test|\[\[?|command|sleep|umask|export|source|\.|if|fi|done)$/;
const PLAIN_WORD = /^[\p{L}\p{N}_.][\p{L}\p{M}\p{N}_.:-]*$/u;

const hashOf = (text: string, length: number): string =>
  createHash('sha256').update(text).digest('hex').slice(0, length);

/** A few words of the command. Names are shown widely, so nothing is taken from an option's value, a URL or quotes. */
function stemOf(command: string): string {
  const steps = command
    .replace(/"[^"]*"|'[^']*'/g, '""')
    .split(/&&|\|\||[;|(){}]/)
    .map((step) => step.split(/\s+/).filter((word) => !/^(?:then|do|exec|\w+=.*|)$/.test(word)));
  const words = steps.find(([first]) => first !== undefined && !PREAMBLE.test(first)) ?? [];
  const end = words.findIndex((word) => /^\d?[<>&#]/.test(word));
  const firstOption = words.findIndex((word) => word.startsWith('-'));
  const plain = words
    .slice(0, end < 0 ? undefined : end)
    .filter((word, index) => !word.includes('://') && (firstOption < 0 || index < firstOption || word.startsWith('/')))
    .map((word) => basename(word))
    .filter((word) => PLAIN_WORD.test(word));
  return Array.from(plain.slice(0, MOST_WORDS).join('-')).slice(0, LONGEST_STEM).join('') || 'job';
}

/** Lines with the same command are told apart by their schedules, and only after that by their order. */
export function namesOf(entries: readonly Entry[]): string[] {
  const plain = entries.map(({ user = '', command }) => `${stemOf(command)}-${hashOf(`${user}\n${command}`, 6)}`);
  const uses = new Map<string, number>();
  for (const name of plain) addTo(uses, name, 1);
  const seen = new Map<string, number>();
  return plain.map((name, index) => {
    if (uses.get(name) === 1) return name;
    const timed = `${name}-${hashOf(String(entries[index]?.times), 4)}`;
    addTo(seen, timed, 1);
    return seen.get(timed) === 1 ? timed : `${timed}-${String(seen.get(timed))}`;
  });
}
