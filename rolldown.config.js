import { isAbsolute } from 'node:path';
import { defineConfig } from 'rolldown';

const LAYERS = ['testing', 'config', 'sqlite', 'bullmq', 'cli'];

// Node spends more time finding and linking small modules than running them, so each entry point is bundled.
export default defineConfig({
  input: { index: 'src/index.ts', ...Object.fromEntries(LAYERS.map((name) => [name, `src/${name}/index.ts`])) },
  platform: 'node',
  external: (id) => !id.startsWith('.') && !isAbsolute(id),
  output: {
    dir: 'dist',
    format: 'esm',
    cleanDir: true,
    chunkFileNames: 'chunks/[name].js',
    comments: false,
    // However the layers share the core, importing it opens one chunk.
    codeSplitting: { groups: [{ name: 'core', test: /src[\\/](errors|time|calendar|policies|task|scheduler)[\\/]/ }] },
  },
});
