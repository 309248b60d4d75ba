import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';
import { embedPage } from './rolldown.config.js';

const source = fileURLToPath(new URL('src', import.meta.url));
// These start many processes, or wait out real locks.
const INTEGRATION = ['test/{integration,cli}/**/*.test.ts', 'test/sqlite/{files,formats,day-rules,processes}.test.ts'];

/** The suites that run in real time are small files that take longest. Started last, they would run on alone. */
class LongestFirst extends BaseSequencer {
  async sort(files) {
    const isLong = ({ moduleId }) => Number(/(conformance|memory|command|docs)\.test/.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isLong(b) - isLong(a));
  }
}

export default defineConfig({
  plugins: [embedPage],
  resolve: {
    alias: [
      { find: /^tickwright$/, replacement: `${source}/index.ts` },
      { find: /^tickwright\/(\w+)$/, replacement: `${source}/$1/index.ts` },
    ],
  },
  test: {
    restoreMocks: true,
    sequence: { sequencer: LongestFirst },
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: INTEGRATION,
          testTimeout: 60_000,
          // The suites that run in real time mostly wait, so there are more workers than a small machine has cores.
          maxWorkers: 5,
          // Loading the library afresh for each file would take a fifth of the run.
          isolate: false,
          unstubEnvs: true,
          sequence: { groupOrder: 1 },
        },
      },
      {
        extends: true,
        test: {
          name: 'integration',
          include: INTEGRATION,
          fileParallelism: false,
          testTimeout: 120_000,
          hookTimeout: 900_000,
        },
      },
    ],
  },
});
