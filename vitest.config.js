import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { embedPage } from './rolldown.config.js';

const source = fileURLToPath(new URL('src', import.meta.url));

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
        test: { name: 'unit', include: ['test/**/*.test.ts'], exclude: ['test/integration/**'], testTimeout: 60_000 },
      },
      {
        extends: true,
        test: {
          name: 'integration',
          include: ['test/integration/**/*.test.ts'],
          fileParallelism: false,
          testTimeout: 120_000,
          hookTimeout: 900_000,
        },
      },
    ],
  },
});
