import { tzOffset } from '@date-fns/tz/tzOffset';
import { fixedOffsetOf } from './fixed-offset.js';
import { SECOND, SECONDS_PER_DAY } from './units.js';

/** A stretch of constant UTC offset. Every figure is in seconds. */
export interface Span {
  readonly offset: number;
  /** When the offset last changed. It matters only while `shift` is not 0. */
  readonly changedAt: number;
  /** How far clocks moved then: forward if positive. 0 if no change is recent. */
  readonly shift: number;
  /** Exclusive. The offset need not change here: spans also end where a chunk does. */
  end: number;
  following: Span | null;
}

interface Chunk {
  readonly index: number;
  readonly first: Span;
}

/** No two offsets differ by this many seconds. */
export const SHIFT_BOUND = 2 * SECONDS_PER_DAY;

const CHUNK_SECONDS = 2 ** 23;
const CACHED_CHUNKS = 256;
// The shortest-lived offsets since 1970 lasted a week, so no pair of changes hides between two samples.
const SAMPLE_SECONDS = 3 * SECONDS_PER_DAY;

let writing: { readonly name: string | null; hostZone: string | null } | null = null;

/** Runs `write` with `name`, if one is given, standing in for the host's zone. It also gives the host's zone, if that was met. */
export function writingHostZone<Result>(name: string | null, write: () => Result): [Result, hostZone: string | null] {
  const state = (writing = { name, hostZone: null });
  try {
    return [write(), state.hostZone];
  } finally {
    writing = null;
  }
}

/** A time zone's offsets. Each 97-day chunk is scanned once, when first needed. */
export class Zone {
  private readonly chunks = new Array<Chunk | undefined>(CACHED_CHUNKS);
  private smallOffset = 0;

  constructor(
    private readonly writtenName: string,
    /** As `Intl` knows it, or an offset written as `+05:30`: the same for every alias. */
    readonly id: string,
    /** Whether it stands where no zone was given. */
    readonly isHost = false,
  ) {}

  /** As the user wrote it. */
  get name(): string {
    if (writing === null || !this.isHost) return this.writtenName;
    writing.hostZone = this.writtenName;
    return writing.name ?? this.writtenName;
  }

  /** The `timeZone` option that gives this zone. */
  get option(): string | undefined {
    return this.isHost ? undefined : this.writtenName;
  }

  spanAt(second: number): Span {
    const index = Math.floor(second / CHUNK_SECONDS);
    let chunk = this.chunks[index & (CACHED_CHUNKS - 1)];
    if (chunk?.index !== index) {
      chunk = { index, first: this.scan(index * CHUNK_SECONDS) };
      this.chunks[index & (CACHED_CHUNKS - 1)] = chunk;
    }
    let span = chunk.first;
    while (second >= span.end && span.following !== null) span = span.following;
    return span;
  }

  private scan(start: number): Span {
    const end = start + CHUNK_SECONDS;
    const fixed = this.id === 'UTC' ? 0 : fixedOffsetOf(this.id);
    if (fixed !== null) return { offset: fixed, changedAt: start, shift: 0, end, following: null };
    // Starts early, to see a change whose repeated times reach into this chunk.
    let known = start - SHIFT_BOUND;
    const first: Span = { offset: this.lookUp(known), changedAt: known, shift: 0, end, following: null };
    let span = first;
    while (known < end - 1) {
      const sample = Math.min(known + SAMPLE_SECONDS, end - 1);
      if (this.lookUp(sample) === span.offset) {
        known = sample;
        continue;
      }
      known = this.findChange(known, sample, span.offset);
      const offset = this.lookUp(known);
      span.end = known;
      span = span.following = { offset, changedAt: known, shift: offset - span.offset, end, following: null };
    }
    return first;
  }

  private findChange(before: number, after: number, oldOffset: number): number {
    while (after - before > 1) {
      const middle = Math.floor((before + after) / 2);
      if (this.lookUp(middle) === oldOffset) before = middle;
      else after = middle;
    }
    return after;
  }

  private lookUp(second: number): number {
    const date = new Date(second * SECOND);
    const offset = Math.round(tzOffset(this.id, date) * 60) | 0;
    if (offset === 0 || Math.abs(offset) >= 3600) return offset;
    // `tzOffset` loses the sign of an offset under one hour. Finding it is slow, and no zone has had one with both signs.
    if (Math.abs(offset) === Math.abs(this.smallOffset)) return this.smallOffset;
    const text = date.toLocaleString('en-US', { timeZone: this.id, timeZoneName: 'longOffset' });
    this.smallOffset = text.includes('GMT-') ? -Math.abs(offset) : Math.abs(offset);
    return this.smallOffset;
  }
}
