// PostgreSQL makes the simplest claims itself, but cannot follow a virtual clock. So another store checks that rule.
import { applyDirectStart, directStartBefore } from '../../src/scheduler/model/direct-start.js';
import { isFailing } from '../../src/scheduler/model/summary.js';
import { decodeProgress, encodeProgress } from '../../src/scheduler/store/codec.js';
import { MemoryStore } from '../../src/scheduler/store/memory.js';

/** Notes in `pairs` what each claim that could have been direct has written, and what a direct start would have left. */
export function memoryComparingDirectStarts(pairs) {
  function compare(job, decide, fullSince) {
    const [before, wasFailing, text] = [directStartBefore(job), isFailing(job), encodeProgress(job.progress)];
    const write = decide(job);
    const time = job.progress.updatedAt;
    if (write === null || before === null || before <= time) return write;
    const [{ token, worker } = {}] = job.progress.runs;
    const copy = { ...job, version: token, progress: decodeProgress(text) };
    applyDirectStart(copy, { worker, time, fullSince });
    const { wakeAt, state, entries, isNewSpec, limitKeys } = write;
    pairs.push([
      [encodeProgress(job.progress), wakeAt, state, write.isFailing, entries, isNewSpec, limitKeys],
      [encodeProgress(copy.progress), null, 'running', wasFailing, [], false, []],
    ]);
    return write;
  }

  function connect(host) {
    const store = new MemoryStore(host);
    const claim = store.claim.bind(store);
    store.claim = (selector, limit, decide, { fullSince }) =>
      claim(selector, limit, (job, index) => compare(job, (job) => decide(job, index), fullSince));
    return store;
  }
  return { isDurable: false, connect };
}
