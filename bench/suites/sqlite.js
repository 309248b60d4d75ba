import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { atLeast, atMost, medians, printTable, probe } from '../harness.js';

export default async function () {
  const folder = mkdtempSync(join(tmpdir(), 'tickwright-'));
  try {
    const { perSecond } = await probe('sqlite', { path: join(folder, 'runs.db') });
    const sizes = {
      '10,000': { path: join(folder, 'small.db'), count: 1e4 },
      '100,000': { path: join(folder, 'large.db'), count: 1e5 },
    };
    const first = await medians('sqlite', sizes, 1);
    const again = await medians('sqlite', sizes, 3);
    printTable(
      'SQLite start-up',
      ['jobs', 'on a new file, ms', 'already stored, ms'],
      Object.keys(sizes).map((size) => [size, first[size].milliseconds, again[size].milliseconds]),
    );
    return [
      atLeast('durable runs a second on SQLite', perSecond, 2000),
      atMost(
        'start-up on 100,000 stored jobs, over that on 10,000',
        again['100,000'].milliseconds / again['10,000'].milliseconds,
        12,
      ),
    ];
  } finally {
    rmSync(folder, { recursive: true });
  }
}
