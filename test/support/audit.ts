// Compares what real processes noted with the history that their store kept.
import { expect } from 'vitest';

const CRASHES_ALLOWED = 8;

/** Where a run began while another with the same key was going, in a process that lived to end it. */
export function overlapsIn(lines, keyOf = ({ name }) => name) {
  const lastStart = new Map();
  return lines.filter((line) => {
    if (line.event === 'start') lastStart.set(keyOf(line), line);
    if (line.event !== 'end') return false;
    const { id, pid } = lastStart.get(keyOf(line));
    return id !== line.id || pid !== line.pid;
  });
}

/** A run that its own process aborted, as a stop does at its timeout, was not cut off by a crash. */
const isCrash = ({ outcome, error }) => outcome === 'interrupted' && !error?.message.includes('was aborted');

/** What is wrong with one slot, given its entries (oldest first) and how often its handler was called. */
function faultOf(entries, starts) {
  const last = entries.at(-1);
  if (last === undefined) return starts > 0 ? 'run with no record' : 'lost';
  if (entries.slice(0, -1).some(({ outcome }) => outcome !== 'interrupted')) return 'recorded twice';
  if (last.outcome === 'missed') return starts > 0 || entries.length > 1 ? 'run and also missed' : null;
  // A process can die between its claim and its handler, so an interruption need not have had a start.
  if (starts > entries.length) return 'doubled';
  const crashes = entries.filter(isCrash).length;
  if (crashes > CRASHES_ALLOWED - Number(last.outcome === 'succeeded')) return 'not given up';
  if (last.outcome === 'interrupted') return crashes < CRASHES_ALLOWED ? 'given up too soon' : null;
  if (last.outcome !== 'succeeded') return last.outcome;
  return starts === 0 ? 'succeeded with no run' : null;
}

/**
 * The faults of one job that has a slot every `interval`, as pairs of a slot and what is wrong with it.
 *
 * @param history - Newest first, as `scheduler.history` gives it.
 * @param period - Times between which the job is known to have had slots, so that a loss at either end is seen too.
 */
export function auditSlots(history, starts, interval, { from = Infinity, until = -Infinity } = {}) {
  const slots = new Map();
  const at = (slot) => slots.get(slot) ?? slots.set(slot, { entries: [], starts: 0 }).get(slot);
  for (const entry of history.toReversed()) {
    const last = +(entry.until ?? entry.scheduledTime);
    for (let slot = +entry.scheduledTime; slot <= last; slot += interval) at(slot).entries.push(entry);
  }
  for (const { slot } of starts) at(slot).starts++;
  if (slots.size === 0) return [[null, 'nothing happened']];

  const known = [...slots.keys()].sort((a, b) => a - b);
  for (let slot = known[0]; slot >= from; slot -= interval) at(slot);
  for (let slot = known[0]; slot <= Math.max(known.at(-1), until); slot += interval) at(slot);
  const faults = [...slots].map(([slot, seen]) => [
    slot,
    (slot - known[0]) % interval === 0 ? faultOf(seen.entries, seen.starts) : 'not a slot',
  ]);
  return [
    ...faults.filter(([, fault]) => fault),
    ...starts.filter(({ early }) => early).map(({ slot }) => [slot, 'early']),
  ];
}

/** Every slot was run once or recorded as missed, never early, and run again only after an interruption. */
export function expectEverySlotAccountedFor(history, starts, interval, period) {
  expect(auditSlots(history, starts, interval, period)).toEqual([]);
}
