// The cases of a direct start that the model test's stories do not reach.
import { at, every, jitter } from 'tickwright';
import { expect, test } from 'vitest';
import { virtualScheduler } from '../support/schedulers.js';
import { HOUR, MINUTE, START } from '../support/time.js';
import { memoryComparingDirectStarts } from './direct-starts.js';

test.each([
  ['the last run under maxCount', every('1m'), { maxCount: 2 }, 2],
  ['a job that also runs at the start', every('1m'), { runOnStart: true }, 5],
  ['a slot with jitter', jitter(every('2m'), '10s'), {}, 2],
  ['a one-off', at(START + MINUTE), { expectSuccessWithin: HOUR }, 1],
])('a direct start writes what a claim would, for %s', async (_, policy, options, count) => {
  const pairs = [];
  const { scheduler, clock, record } = virtualScheduler({ backend: memoryComparingDirectStarts(pairs) });
  await scheduler.add('job', record, policy, options).start();
  await clock.advance(5.5 * MINUTE);
  expect(pairs).toHaveLength(count);
  for (const [written, direct] of pairs) expect(direct).toEqual(written);
});
