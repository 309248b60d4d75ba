import { isAbsolute } from 'node:path';
import { defineConfig } from 'rolldown';

// Node spends more time finding and linking small modules than running them, so each entry point is bundled.
export default defineConfig({
  input: { index: 'src/index.ts', testing: 'src/testing/index.ts' },
  platform: 'node',
  external: (id) => !id.startsWith('.') && !isAbsolute(id),
  output: { dir: 'dist', format: 'esm', cleanDir: true, chunkFileNames: 'chunks/[name].js', comments: false },
});
