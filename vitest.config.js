import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { embedPage } from './rolldown.config.js';

const source = fileURLToPath(new URL('src', import.meta.url));
// These start many processes, or wait out real locks.
const INTEGRATION = ['test/{integration,cli}/**/*.test.ts', 'test/sqlite/{files,formats,day-rules,processes}.test.ts'];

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
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: INTEGRATION,
          testTimeout: 60_000,
          // The suites that run in real time mostly wait, so there are more workers than a small machine has cores.
          maxWorkers: 4,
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
