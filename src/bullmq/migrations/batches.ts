import { BATCH_BYTES, BATCH_SIZE } from '../../scheduler/store/store.js';

/** A guess at the size of a history entry. */
export const ENTRY_BYTES = 1000;

/** Parts old jobs into batches that each fit in one commit, so that large jobs are not all in memory at once. */
export async function inBatches(ids: readonly string[], sizeOf: (id: string) => Promise<number>): Promise<string[][]> {
  const sizes = await Promise.all(ids.map(sizeOf));
  const batches: string[][] = [];
  let batch: string[] = [];
  let bytes = Infinity;
  for (const [index, id] of ids.entries()) {
    if (bytes > BATCH_BYTES || batch.length === BATCH_SIZE) {
      batch = [];
      batches.push(batch);
      bytes = 0;
    }
    batch.push(id);
    bytes += sizes[index] ?? 0;
  }
  return batches;
}
