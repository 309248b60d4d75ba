// A line's name comes from its command, so that its history survives edits to the file.
import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { addTo } from '../../time/maps.js';
import type { Entry } from './lines.js';

const LONGEST_STEM = 40;
// What is escaped, quoted, substituted or commented out holds no command of the chain.
const OPAQUE = /\\.|"(?:\\.|[^"\\])*"|'[^']*'|`[^`]*`|[$<>]\([^()]*\)|\$\{[^}]*\}|(?<=\s)#.*/g;
const BEFORE_PROGRAM = /^(?:then|else|do|exec|nohup|[{!]|\w+=.*|)$/;
const SHELL_STEP = /^(?:cd|test|\[\[?|command|sleep|umask|export|source|\.|if|elif|fi|for|while|until|done|exit|true)$/;
// These often follow the work, to report on it or to tidy up.
const SIDE_STEP = /^(?:echo|printf|logger|mail|curl|wget|touch|rm)$/;
const SCRIPT = /\.(?:sh|bash|py|rb|pl|php|[cm]?[jt]s)$/;
// A URL, with or without its scheme, or an option with its value.
const NOT_A_FILE = /[:=]|^-|^\w[^/]*\.[^/]*\//;
const PLAIN_WORD = /^[\p{L}\p{N}_.][\p{L}\p{M}\p{N}_.:-]*$/u;

const hashOf = (text: string, length: number): string =>
  createHash('sha256').update(text).digest('hex').slice(0, length);

/** Each step of a chain, as its program and arguments, up to any pipe or redirection. */
function stepsOf(command: string): string[][] {
  return command
    .replace(OPAQUE, '""')
    .split(/&&|\|\||;/)
    .map((step) => step.replace(/[|<>&].*/s, '').split(/[\s()]+/))
    .map((words) => words.filter((word) => !BEFORE_PROGRAM.test(word)));
}

/** Names are shown widely and any argument may be a secret, so only the program and its script are used. */
function stemOf(command: string): string {
  const steps = stepsOf(command).filter(
    ([program = '']) => PLAIN_WORD.test(basename(program)) && !SHELL_STEP.test(program),
  );
  const main = steps.findLast(([program = '']) => !SIDE_STEP.test(basename(program))) ?? steps[0];
  const [program = 'job', ...args] = main ?? [];
  const script = args.find((word) => SCRIPT.test(word) && !NOT_A_FILE.test(word)) ?? '';
  const words = [basename(program), basename(script)].filter((word) => PLAIN_WORD.test(word));
  return Array.from(words.join('-')).slice(0, LONGEST_STEM).join('');
}

/** The first line with a command has the plain name. Repeats are told apart by their schedules, and then by their order. */
export function namesOf(entries: readonly Entry[]): string[] {
  const uses = new Map<string, number>();
  return entries.map(({ user = '', command, times }) => {
    const plain = `${stemOf(command)}-${hashOf(`${user}\n${command}`, 6)}`;
    addTo(uses, plain, 1);
    if (uses.get(plain) === 1) return plain;
    const timed = `${plain}-${hashOf(String(times), 4)}`;
    addTo(uses, timed, 1);
    return uses.get(timed) === 1 ? timed : `${timed}-${String(uses.get(timed))}`;
  });
}
