import { readFile } from 'node:fs/promises';
import { dirname, isAbsolute, posix, resolve } from 'node:path';
import { build, defineConfig } from 'rolldown';

const { exports } = JSON.parse(await readFile(new URL('package.json', import.meta.url), 'utf8'));

/** The source of each entry point that package.json exports. */
const ENTRIES = Object.fromEntries(
  Object.keys(exports)
    .filter((path) => !path.endsWith('.json'))
    .map((path) => [path.slice('./'.length) || 'index', posix.join('src', path, 'index.ts')]),
);
const EMBEDDED = '\0embedded:';

async function bundlePage(input) {
  const { output } = await build({ input, write: false, output: { minify: true } });
  // Preact is part of the page, so its licence goes with it.
  const licence = await readFile(new URL('node_modules/preact/LICENSE', import.meta.url), 'utf8');
  return `/* Preact: ${licence} */${output[0].code}`;
}

/** Turns `import text from './file?embedded'` into that file's text: bundled for the browser, if it is a script. */
export const embedPage = {
  name: 'embed-page',
  enforce: 'pre',
  resolveId: (id, importer) =>
    id.endsWith('?embedded') ? `${EMBEDDED}${resolve(dirname(importer), id.split('?')[0])}.js` : null,
  async load(id) {
    if (!id.startsWith(EMBEDDED)) return null;
    const input = id.slice(EMBEDDED.length, -'.js'.length);
    const text = input.endsWith('.tsx') ? await bundlePage(input) : await readFile(input, 'utf8');
    // A browser hashes the text with its line ends made uniform.
    return `export default ${JSON.stringify(text.replaceAll('\r\n', '\n'))};`;
  },
};

/** Checks the source, and gives the declarations of the entry points and of the files that those refer to. */
async function reachableDeclarations() {
  const { default: ts } = await import('typescript');
  const { options, fileNames } = ts.parseJsonConfigFileContent(
    ts.readConfigFile('tsconfig.json', ts.sys.readFile).config,
    ts.sys,
    resolve(),
  );
  const program = ts.createProgram(fileNames, { ...options, noEmit: false, emitDeclarationOnly: true });
  const errors = ts.formatDiagnostics(ts.getPreEmitDiagnostics(program), ts.createCompilerHost(options));
  if (errors) throw new Error(errors);

  const declarations = new Map(Object.values(ENTRIES).map((file) => [file, '']));
  // The loop also visits the files that it adds.
  for (const file of declarations.keys()) {
    program.emit(program.getSourceFile(resolve(file)), (_, text) => declarations.set(file, text));
    for (const { fileName } of ts.preProcessFile(declarations.get(file)).importedFiles) {
      const imported = posix.join(posix.dirname(file), fileName.replace(/\.js$/, '.ts'));
      if (fileName.startsWith('.') && !declarations.has(imported)) declarations.set(imported, '');
    }
  }
  return declarations;
}

// Both formats share one set of declarations, or a class with private members would be two unrelated types.
// The set is marked as CommonJS, which either format may import.
const publishTypes = {
  name: 'publish-types',
  async generateBundle() {
    const emit = (fileName, source) => this.emitFile({ type: 'asset', fileName, source });
    const published = (file, ending) => file.replace(/^src\/(.*)\.ts$/, `types/$1${ending}`);
    emit('types/package.json', '{ "type": "commonjs" }\n');
    for (const [file, text] of await reachableDeclarations()) emit(published(file, '.d.ts'), text);
    for (const [name, file] of Object.entries(ENTRIES)) {
      for (const ending of ['.d.ts', '.d.cts']) emit(name + ending, `export * from './${published(file, '.js')}';\n`);
    }
  },
};

// Node spends more time finding and linking small modules than running them, so each entry point is bundled.
const shared = { platform: 'node', external: (id) => !/^[.\0]/.test(id) && !isAbsolute(id) };
const output = {
  dir: 'dist',
  // An annotation is a comment that the user's own bundler reads.
  comments: { annotation: true, jsdoc: false, legal: false },
  // However the layers share the core, importing it opens one chunk.
  codeSplitting: {
    groups: [{ name: 'core', test: /src[\\/](runtime|errors|time|calendar|policies|runs|task|scheduler)[\\/]/ }],
  },
};

export default defineConfig([
  {
    ...shared,
    input: { ...ENTRIES, cli: 'src/cli/index.ts' },
    plugins: [embedPage, publishTypes],
    checks: { pluginTimings: false },
    output: { ...output, format: 'esm', cleanDir: true, chunkFileNames: 'chunks/[name].js' },
  },
  // This build is for loaders that cannot load an ES module, as Jest's cannot by default. They have no `import()` either.
  {
    ...shared,
    input: ENTRIES,
    plugins: [embedPage],
    resolve: { alias: { './module-loader.js': './module-loader.commonjs.js' } },
    output: {
      ...output,
      format: 'cjs',
      dynamicImportInCjs: false,
      entryFileNames: '[name].cjs',
      chunkFileNames: 'chunks/[name].cjs',
    },
  },
]);
