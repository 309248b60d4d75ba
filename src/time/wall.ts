// A "wall time" is what a zone's clocks show, in milliseconds from 1970-01-01 00:00 on those clocks.
import { DAY, SECOND } from './units.js';
import type { Zone } from './zone.js';

export function wallAt(zone: Zone, time: number): number {
  return time + zone.spanAt(Math.floor(time / SECOND)).offset * SECOND;
}

/** The local date, as days from 1970-01-01. */
export function dayAt(zone: Zone, time: number): number {
  return Math.floor(wallAt(zone, time) / DAY);
}

/** The latest wall time shown so far. It is ahead of the clocks while they repeat an hour. */
export function highestWallAt(zone: Zone, time: number): number {
  const { offset, changedAt, shift } = zone.spanAt(Math.floor(time / SECOND));
  const wall = time + offset * SECOND;
  return shift < 0 ? Math.max(wall, (changedAt + offset - shift) * SECOND - 1) : wall;
}

/** Instants from `start` up to, but not including, `end`, over which the offset is constant. */
export interface Piece {
  readonly start: number;
  readonly end: number;
  readonly offset: number;
}

/** The instants at which the clocks show `from` up to, but not including, `until`. */
export function piecesShowing(zone: Zone, from: number, until: number): Piece[] {
  const pieces: Piece[] = [];
  for (let time = from - DAY; time < until + DAY;) {
    const span = zone.spanAt(Math.floor(time / SECOND));
    const offset = span.offset * SECOND;
    const piece = { start: Math.max(time, from - offset), end: Math.min(span.end * SECOND, until - offset), offset };
    if (piece.start < piece.end) pieces.push(piece);
    time = span.end * SECOND;
  }
  return pieces;
}

/** When the clocks first show `wall` or later: the first pass of a repeated time, or the end of a gap. */
export function instantOf(zone: Zone, wall: number): number {
  for (let time = wall - DAY; ;) {
    const span = zone.spanAt(Math.floor(time / SECOND));
    const instant = Math.max(time, wall - span.offset * SECOND);
    time = span.end * SECOND;
    if (instant < time) return instant;
  }
}
