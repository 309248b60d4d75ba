// From a file to plain data, keeping the line of each value.
import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  type Scalar,
  visit,
  type YAMLMap,
} from 'yaml';
import { invalid } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import type { Path } from '../errors/path.js';
import { messageOf, show } from '../errors/show.js';
import { type ConfigError, Problems } from './problems.js';

const MAX_BYTES = 5_000_000;
const MAX_VALUES = 2_000_000;
// Reading cannot be interrupted, and typed text is read while jobs are running.
const MAX_TYPED = 64_000;
const MAX_DEPTH = 100;
// YAML takes a leading * for an alias and reserves @, and cron expressions start with both.
const UNQUOTED = /([\w-]+):\s+(\*[\s/;,][^#}]*?|@\w+)\s*(?:[}#]|, \w+:|$)/;

const CRONTAB_LINE = /^[ \t]*(?:@\w+|[\d*]\S*(?:[ \t]+\S+){4})[ \t]+\S/m;

function whyUnread(error: unknown): string {
  const isFolder = (error as NodeJS.ErrnoException).code === 'EISDIR';
  return isFolder ? 'It is a folder. Give one file.' : `It cannot be read: ${messageOf(error)}`;
}

/** The number of the first line that is not UTF-8, or 0. */
function firstGarbledLine(bytes: Buffer, ignored: RegExp | undefined): number {
  if (isUtf8(bytes)) return 0;
  const lines = bytes.toString('latin1').split(/\r\n?|\n/);
  return lines.findIndex((line) => !ignored?.test(line) && !isUtf8(Buffer.from(line, 'latin1'))) + 1;
}

/**
 * Its lines end with `\n` alone.
 *
 * @param ignored - The lines that will not be read, and so may be in any encoding.
 */
export async function readText(file: string, problems: Problems, ignored?: RegExp): Promise<string> {
  const bytes = await buffer(createReadStream(file, { end: MAX_BYTES })).catch((error: unknown) =>
    problems.fail(whyUnread(error)),
  );
  if (bytes.length > MAX_BYTES) problems.fail('It is larger than the limit of 5 MB.');
  const garbled = firstGarbledLine(bytes, ignored);
  if (garbled > 0) problems.fail('It is not UTF-8 text. Save it as UTF-8.', garbled);
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
}

/** The significant digits of a number in decimal. */
const digitsOf = (text: string): string => /[1-9](?:\d*[1-9])?/.exec(text.replace(/e.*|\./gi, ''))?.[0] ?? '';

const keyOf = (key: unknown): string => String(isScalar(key) ? key.value : key);

const HINTS = [
  [/^\s*\/\//, 'A comment starts with #, and not //.'],
  [/\u00a0/, 'This line has a non-breaking space. Type an ordinary one.'],
  [/^\s*\t/, 'This line is indented with a tab. Use spaces.'],
  [/^```/, 'This line is a Markdown fence. Remove it.'],
] as const;

function pathOf(ancestors: readonly unknown[], node: unknown): Path {
  return ancestors.flatMap<string | number>((ancestor, index) => {
    if (isSeq(ancestor)) return ancestor.items.indexOf(ancestors[index + 1] ?? node);
    return isPair(ancestor) ? keyOf(ancestor.key) : [];
  });
}

/** A file as parsed, with the means to find a line in it. */
class Source {
  private readonly lines = new LineCounter();
  private readonly pairsByMap = new Map<YAMLMap, Map<string, YAMLMap['items'][number]>>();
  private readonly badLines = new Set<number>();
  private textLines: string[] | undefined;
  readonly document: Document.Parsed;

  constructor(
    private readonly text: string,
    private readonly problems: Problems,
  ) {
    // The parser's own search for repeated keys takes quadratic time.
    this.document = parseDocument(text, {
      lineCounter: this.lines,
      uniqueKeys: false,
      merge: true,
      prettyErrors: false,
      logLevel: 'error',
    });
  }

  /** The line of the value, or of the nearest thing around it that is in the file. */
  lineOf(path: Path): number | null {
    let node: unknown = this.document.contents;
    let line = this.lineOfNode(node);
    for (const step of path) {
      const pair = isMap(node) ? this.pairsByMap.get(node)?.get(String(step)) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      line = this.lineOfNode(pair?.key ?? node) ?? line;
    }
    return line;
  }

  /** The keys of the map at a path, as they stand in the file. An object would put those that are numbers first. */
  keysAt(path: Path): string[] {
    const node = this.document.getIn(path, true);
    return isMap(node) ? node.items.map(({ key }) => keyOf(key)) : [];
  }

  /** Whether it is sound enough to be read on. */
  check(): boolean {
    const anchors = new Set<string>();
    visit(this.document, (role, node, ancestors) => {
      const path = (): Path => pathOf(ancestors, node);
      if (isMap(node)) this.index(node, path);
      if (isScalar(node) && role !== 'key') this.checkNumber(node, path);
      if (isNode(node) && node.anchor) anchors.add(node.anchor);
      if (isAlias(node) && !anchors.has(node.source))
        this.badSyntax(node.range?.[0] ?? 0, path(), `No anchor is named ${show(node.source)}.`);
    });
    // The parser stumbles on these only later, or on every line.
    const slip =
      this.document.errors.length > 0 || /^\s*\{/.test(this.text) ? this.text.search(/^(```|[ \t]*\/\/)/m) : -1;
    if (slip >= 0) {
      this.badSyntax(slip, [], '');
      return false;
    }
    for (const { pos, message, code } of [...this.document.errors, ...this.document.warnings]) {
      this.badSyntax(
        pos[0],
        [],
        code === 'MULTIPLE_DOCS' ? 'A second document starts here. The file must hold one.' : message,
      );
    }
    return this.badLines.size === 0;
  }

  private checkNumber(node: Scalar, path: () => Path): void {
    const { value, source = '' } = node;
    if (typeof value !== 'number') return;
    if (/\d/.test(source) && (!Number.isFinite(value) || (value === 0 && /^[^e]*[1-9].*e/i.test(source))))
      this.problems.add(
        path(),
        'This number is too large or too small to be held. Put it in quotes.',
        this.lineOfNode(node),
      );
    if (!Number.isInteger(value) || !/^[-+\d.e]+$/i.test(source)) return;
    const isWhole = /^[-+]?\d+$/.test(source);
    if (!Number.isSafeInteger(value) && (isWhole || digitsOf(source) !== digitsOf(String(value))))
      this.problems.add(path(), 'This number is too long to be held exactly. Put it in quotes.', this.lineOfNode(node));
    else if (isWhole && /^(\+|0\d)/.test(source) && path().some((key) => key === 'data' || key === 'options')) {
      this.problems.add(
        path(),
        `${source} would be read as ${value}. Write that, or put it in quotes.`,
        this.lineOfNode(node),
      );
    }
  }

  private index(map: YAMLMap, path: () => Path): void {
    const pairs = new Map<string, YAMLMap['items'][number]>();
    for (const pair of map.items) {
      // A name such as 007 or 1.10 is meant as it is written.
      if (isScalar(pair.key) && typeof pair.key.value !== 'symbol') pair.key.value = pair.key.source;
      const key = keyOf(pair.key);
      const earlier = pairs.get(key);
      if (earlier && typeof (pair.key as { value?: unknown } | null)?.value !== 'symbol') {
        this.problems.add(
          [...path(), key],
          `This name is a duplicate of the one on line ${this.lineOfNode(earlier.key) ?? 1}.`,
          this.lineOfNode(pair.key),
        );
      }
      pairs.set(key, pair);
    }
    this.pairsByMap.set(map, pairs);
  }

  /** One slip makes the parser stumble several times, so a line is reported once. */
  private badSyntax(offset: number, path: Path, message: string): void {
    const { line } = this.lines.linePos(offset);
    if (this.badLines.has(line)) return;
    this.badLines.add(line);
    const text = (this.textLines ??= this.text.split('\n'))[line - 1]?.slice(0, 500) ?? '';
    const [, key, value] = UNQUOTED.exec(text) ?? [];
    this.problems.add(
      path,
      value === undefined
        ? (HINTS.find(([slip]) => slip.test(text))?.[1] ?? message)
        : `YAML cannot read this value without quotes. Quote it: ${key ?? ''}: ${show(value)}`,
      line,
    );
  }

  private lineOfNode(node: unknown): number | null {
    return isNode(node) && node.range ? this.lines.linePos(node.range[0]).line : null;
  }
}

/** It may come from another realm, as a `structuredClone` does under Jest. */
function isPlainObject(value: unknown): value is object {
  const prototype: unknown = typeof value === 'object' && value !== null ? Object.getPrototypeOf(value) : null;
  return prototype !== null && Object.getPrototypeOf(prototype) === null;
}

/** Aliases share their values, so a small file can unfold into a vast or endless one. */
export function checkSize(settings: unknown, problems: Problems): void {
  let values = 0;
  (function walk(value: unknown, depth: number): void {
    if (++values > MAX_VALUES) problems.fail('It unfolds into more than 2,000,000 values. Use fewer aliases.');
    if (depth > MAX_DEPTH) problems.fail(`It contains itself, or is nested more than ${MAX_DEPTH} deep.`);
    const isPlain = Array.isArray(value) || isPlainObject(value);
    if (isPlain) for (const item of Object.values(value)) walk(item, depth + 1);
  })(settings, 0);
}

export interface Settings {
  readonly value: unknown;
  readonly keysAt: (path: Path) => string[];
}

export async function readSettingsFile(file: string, problems: Problems): Promise<Settings> {
  const text = await readText(file, problems);
  if (CRONTAB_LINE.test(text) && !/\b(jobs|groups|handlers|store)["']?\s*:/.test(text))
    problems.fail('It looks like a crontab. Give the tickwright command --crontab to read it as one.');
  const source = new Source(text, problems);
  problems.lineOf = (path) => source.lineOf(path);
  if (!source.check()) problems.throwIfAny();
  let value: unknown;
  try {
    value = source.document.toJS({ maxAliasCount: 10_000 });
  } catch (error) {
    problems.fail(`Its aliases cannot be unfolded, or one is used over 10,000 times: ${messageOf(error)}`);
  }
  if (value === null) problems.fail('It is empty. For no jobs, write jobs: {}');
  return { value, keysAt: (path) => source.keysAt(path) };
}

/** Typed JSON, held to the same rules as a settings file. Empty text is undefined. */
export function readJsonText(text: unknown): unknown {
  if (typeof text !== 'string') throw invalid('It', 'JSON text', text);
  if (text.length > MAX_TYPED) throw new InvalidArgumentError('It may have at most 64,000 characters.');
  if (text.trim() === '') return undefined;
  try {
    const value: unknown = JSON.parse(text);
    const problems = new Problems('');
    checkSize(value, problems);
    new Source(text.trim(), problems).check();
    problems.throwIfAny();
    return value;
  } catch (error) {
    const [problem] = (error as Partial<ConfigError>).problems ?? [];
    if (problem === undefined) throw new InvalidArgumentError(`It is not JSON: ${messageOf(error)}`);
    throw new InvalidArgumentError([problem.path, problem.message].filter(Boolean).join(': '));
  }
}
