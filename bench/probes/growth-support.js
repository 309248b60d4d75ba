import { quantile } from '../harness.js';

/** For each feature, its milliseconds, and whether its work is in proportion to the size. */
export const results = {};

async function timeOf(work, round) {
  const began = performance.now();
  await work(round);
  return performance.now() - began;
}

/** Work that should cost the same at any size: the median of several calls. */
export async function fixed(feature, work, rounds = 5) {
  const times = [];
  for (let round = 0; round < rounds; round++) times.push(await timeOf(work, round));
  results[feature] = { time: quantile(times, 0.5), grows: false };
}

/** Work that is in proportion to the size: one call. */
export async function growing(feature, work) {
  results[feature] = { time: await timeOf(work, 0), grows: true };
}

export const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Names in no order, as ids are. */
export const nameOf = (index) => `order:${(Math.imul(index + 1, 2654435761) >>> 0).toString(36)}`;
