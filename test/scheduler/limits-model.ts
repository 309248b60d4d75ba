// What a user may expect of limits, going only by the options that were given and the attempts that were seen.
import fc from 'fast-check';
import { mostInAnyStretch } from '../support/loads.js';
import { SECOND } from '../support/time.js';

const RATE = { max: 3, per: '21s' };
const PER = 21 * SECOND;
/** Starts are spread evenly, with a little to spare. */
const LONGEST_GAP = (1.05 * PER) / RATE.max;

export const limit = fc.constantFrom(
  { key: 'one', concurrency: 1 },
  { key: 'two', concurrency: 2, perTenant: 1 },
  { key: 'rated', rate: RATE },
  { key: 'rated and capped', concurrency: 2, rate: RATE },
);

/** It knows each job's options, and the defaults of the one handler that is defined. */
export class LimitsModel {
  options = {};
  defaults = {};
  /** The attempts whose handlers have not returned, each with the key that it started under. */
  going = new Map();
  /** The jobs that may have two runs open, of which one can then wait for the other's retry. */
  #overlapping = new Set();
  /** The limits that earlier deploys gave the handler, by key. */
  #oldLimits = new Map();
  #starts = {};
  #pausedUntil = {};

  /** @param check - Is given whether a rule holds, and words for the fault if it does not. */
  constructor(clock, concurrency, check) {
    Object.assign(this, { clock, concurrency, check });
  }

  #limitOf({ name, handler }) {
    return this.options[name]?.limit ?? (handler === null ? undefined : this.defaults.limit);
  }

  #holders(key, runs) {
    return runs.filter((run) => this.going.get(run) === key);
  }

  #ofTenant(name, runs) {
    return runs.filter((run) => this.options[run.name]?.tenant === this.options[name].tenant);
  }

  deployed(defaults) {
    if (this.defaults.limit) this.#oldLimits.set(this.defaults.limit.key, this.defaults.limit);
    this.defaults = defaults;
  }

  #hasOthersUnderOldKey({ name }) {
    const others = ['made', 'many'].filter((other) => other !== name);
    const isOld = (key) => this.#oldLimits.has(key) && key !== this.defaults.limit?.key;
    return !this.options[name].limit && others.some((other) => isOld(this.options[other].limit?.key));
  }

  #isAtOldTenantCap({ name }, going) {
    const isAtCap = ({ key, perTenant }) => this.#ofTenant(name, this.#holders(key, going)).length >= perTenant;
    return !this.options[name].limit && [...this.#oldLimits.values()].some(isAtCap);
  }

  began(run) {
    const { check, clock } = this;
    const limit = this.#limitOf(run);
    this.going.set(run, limit?.key);
    if (this.options[run.name]?.overlap?.allow) this.#overlapping.add(run.name);
    const inFlight = [...this.going.keys()].filter(({ signal }) => !signal.aborted);
    const ofHandler = inFlight.filter(({ handler }) => handler !== null);
    check(inFlight.length <= this.concurrency, 'over concurrency', run.id);
    check(ofHandler.length <= (this.defaults.concurrency ?? Infinity), "over its handler's concurrency", run.id);
    check(inFlight.filter(({ name }) => name === run.name).length <= 2, 'over overlap', run.id);
    if (limit === undefined) return;

    const holders = this.#holders(limit.key, inFlight);
    const starts = (this.#starts[limit.key] ??= []);
    starts.push(clock.now());
    check(holders.length <= (limit.concurrency ?? Infinity), 'over its limit', run.id);
    check(this.#ofTenant(run.name, holders).length <= (limit.perTenant ?? Infinity), 'over perTenant', run.id);
    check(!limit.rate || mostInAnyStretch(starts.slice(-4), PER) <= RATE.max, 'over its rate', run.id);
    check(clock.now() >= (this.#pausedUntil[limit.key] ?? 0), 'started under a limit that was paused', run.id);
  }

  /** A group takes a place too, but its members' handlers do not show under which key. */
  groupWasActive() {
    this.groupSeenAt = this.clock.now();
  }

  rateLimited(run, delay) {
    const until = this.clock.now() + delay;
    this.#pausedUntil[this.going.get(run) ?? run.name] = until;
    if (!(run.name in this.options)) this.groupSeenAt = until;
  }

  /** The clock has been set back, so earlier times say nothing about later ones. */
  forgetTimes() {
    this.#starts = {};
    this.#pausedUntil = {};
  }

  /** @param job - What `get` gives, once everything that could start has. */
  checkWait(job) {
    const now = this.clock.now();
    const going = [...this.going.keys()];
    const isDue = job.running ? (job.retry?.time ?? 0) <= now : job.nextTriggerTime && job.nextTriggerTime <= now;
    const isHeld = job.state === 'paused' || job.state === 'disabled';
    if (!isDue || isHeld || going.some(({ name }) => name === job.name)) return;

    const limit = this.#limitOf(job);
    // A run learns that a deploy has changed its key when its turn would come in the old line.
    const mayBeInOldLine =
      job.running && job.handler !== null && (this.#hasOthersUnderOldKey(job) || this.#isAtOldTenantCap(job, going));
    const holders = limit ? this.#holders(limit.key, going) : [];
    const ofHandler = job.handler === null ? [] : going.filter(({ handler }) => handler !== null);
    const reasons = [
      job.retry && this.#overlapping.has(job.name) && !job.options.overlap?.allow,
      mayBeInOldLine,
      going.length >= this.concurrency,
      ofHandler.length >= this.defaults.concurrency,
      this.#pausedUntil[job.name] > now,
      limit && this.#pausedUntil[limit.key] > now,
      limit && (going.some(({ name }) => !(name in this.options)) || this.groupSeenAt + LONGEST_GAP > now),
      holders.length >= limit?.concurrency,
      this.#ofTenant(job.name, holders).length >= limit?.perTenant,
      limit?.rate && this.#starts[limit.key]?.at(-1) + LONGEST_GAP > now,
    ];
    this.check(reasons.some(Boolean), 'waits while it could start', job.name, now);
  }
}
