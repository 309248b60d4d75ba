import { readFile } from 'node:fs/promises';
import { dirname, isAbsolute, resolve } from 'node:path';
import { build, defineConfig } from 'rolldown';

const LAYERS = ['testing', 'config', 'sqlite', 'bullmq', 'dashboard', 'cli'];
const EMBEDDED = '\0embedded:';

/** Turns `import text from './file?embedded'` into that file's text: bundled for the browser, if it is a script. */
export const embedPage = {
  name: 'embed-page',
  enforce: 'pre',
  resolveId: (id, importer) =>
    id.endsWith('?embedded') ? `${EMBEDDED}${resolve(dirname(importer), id.split('?')[0])}.js` : null,
  async load(id) {
    if (!id.startsWith(EMBEDDED)) return null;
    const input = id.slice(EMBEDDED.length, -'.js'.length);
    const text = input.endsWith('.ts')
      ? (await build({ input, write: false, output: { minify: true } })).output[0].code
      : await readFile(input, 'utf8');
    // A browser hashes the text with its line ends made uniform.
    return `export default ${JSON.stringify(text.replaceAll('\r\n', '\n'))};`;
  },
};

// Node spends more time finding and linking small modules than running them, so each entry point is bundled.
export default defineConfig({
  input: { index: 'src/index.ts', ...Object.fromEntries(LAYERS.map((name) => [name, `src/${name}/index.ts`])) },
  platform: 'node',
  external: (id) => !/^[.\0]/.test(id) && !isAbsolute(id),
  plugins: [embedPage],
  output: {
    dir: 'dist',
    format: 'esm',
    cleanDir: true,
    chunkFileNames: 'chunks/[name].js',
    comments: false,
    // However the layers share the core, importing it opens one chunk.
    codeSplitting: { groups: [{ name: 'core', test: /src[\\/](errors|time|calendar|policies|runs|task|scheduler)[\\/]/ }] },
  },
});
