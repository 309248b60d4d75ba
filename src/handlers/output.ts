import type { Readable } from 'node:stream';
import { withoutPasswords } from '../errors/show.js';
import { breathe, sleep } from '../time/clock.js';
import { monotonic } from '../time/server-clock.js';
import { SECOND } from '../time/units.js';

const TAIL_KEPT = 2000;
const LONGEST_LINE = 16_000;
/** How long lines are handed on before other work gets a turn. */
const TURN = 2;
const LAST_OUTPUT_WITHIN = SECOND;
/** More than a pipe and a stream's buffer hold between them. */
const MOST_BUFFERED = 500_000;
const LOOK_EVERY = 20;

/**
 * Reads what a command prints, and hands it on a line at a time. It reads no faster than that, so a command that prints
 * without end is made to wait, and nothing piles up.
 */
export class OutputReader {
  /** It is longer than the tail, so that a URL which the tail would cut is still whole when it is masked. */
  private lastRead = '';
  private partLine = '';
  private charactersRead = 0;
  private isHandingOn = false;
  private readonly readings = new Map<Readable, Promise<void>>();

  /** @param onLine - With null, only the tail is kept. */
  constructor(private readonly onLine: ((line: string) => void) | null) {}

  /** The end of what has been read. */
  get tail(): string {
    return withoutPasswords(this.lastRead).slice(-TAIL_KEPT);
  }

  read(stream: Readable): void {
    const reading = this.readAll(stream.setEncoding('utf8')).catch(() => undefined);
    this.readings.set(
      stream,
      reading.then(() => void this.readings.delete(stream)),
    );
  }

  /** The command has ended. A process that has left its group may hold the pipe open, or print to it, for ever. */
  async finish(): Promise<void> {
    const enough = this.charactersRead + MOST_BUFFERED;
    const ended = Promise.all(this.readings.values());
    for (let waited = 0; this.readings.size > 0 && waited < LAST_OUTPUT_WITHIN && this.charactersRead < enough;) {
      await Promise.race([ended, sleep(LOOK_EVERY)]);
      if (!this.isHandingOn) waited += LOOK_EVERY;
    }
    for (const stream of this.readings.keys()) stream.destroy();
    await ended;
    this.flush();
  }

  /** Hands on a last line that has no line break. */
  flush(): void {
    if (this.partLine !== '') this.onLine?.(this.partLine.replace(/\r$/, ''));
    this.partLine = '';
  }

  private async readAll(stream: Readable): Promise<void> {
    for await (const text of stream as AsyncIterable<string>) {
      this.charactersRead += text.length;
      this.lastRead = (this.lastRead + text).slice(-(TAIL_KEPT + LONGEST_LINE));
      this.isHandingOn = true;
      if (this.onLine) await this.handOn(text, this.onLine);
      await breathe();
      this.isHandingOn = false;
    }
  }

  private async handOn(text: string, onLine: (line: string) => void): Promise<void> {
    // A progress bar ends its lines with \r alone. One at the very end may yet be followed by \n.
    const lines = (this.partLine + text).split(/\r\n|\n|\r(?!$)/).flatMap(inPieces);
    this.partLine = lines.pop() ?? '';
    let turnEnds = monotonic() + TURN;
    for (const line of lines) {
      onLine(line);
      if (monotonic() < turnEnds) continue;
      await breathe();
      turnEnds = monotonic() + TURN;
    }
  }
}

const PIECE = new RegExp(`.{1,${LONGEST_LINE}}`, 'gsu');

function inPieces(line: string): string[] {
  if (line.length <= LONGEST_LINE) return [line];
  // Half of a URL would not be known for one.
  return withoutPasswords(line).match(PIECE) ?? [];
}
