import { readFile } from 'node:fs/promises';
import { isBuiltin } from 'node:module';
import { dirname, posix, resolve } from 'node:path';
import { build, defineConfig } from 'rolldown';
import { esmExternalRequirePlugin } from 'rolldown/plugins';

const { exports, dependencies, peerDependencies } = JSON.parse(
  await readFile(new URL('package.json', import.meta.url), 'utf8'),
);

/** The source of each entry point that package.json exports. */
const ENTRIES = Object.fromEntries(
  Object.keys(exports)
    .filter((path) => !path.endsWith('.json'))
    .map((path) => [path.slice('./'.length) || 'index', posix.join('src', path, 'index.ts')]),
);
const EMBEDDED = '\0embedded:';
const PACKAGE_FOLDER = /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/;

/** A comment with the licence of each package that has code in a chunk. */
async function licencesOf({ moduleIds }) {
  const folders = new Set(moduleIds.flatMap((id) => PACKAGE_FOLDER.exec(id) ?? []));
  const comments = [];
  for (const folder of [...folders].sort()) {
    const { name, version } = JSON.parse(await readFile(resolve(folder, 'package.json'), 'utf8'));
    const licence = await readFile(resolve(folder, 'LICENSE'), 'utf8');
    comments.push(`/*! ${name} ${version}\n\n${licence.trim()}\n*/`);
  }
  return comments.join('\n');
}

async function bundlePage(input) {
  const { output } = await build({ input, write: false, output: { minify: true, postFooter: licencesOf } });
  return output[0].code;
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

/** Whether the user's machine has it. Any other package is bundled into the entry points that use it. */
function isInstalled(id) {
  const packages = Object.keys({ ...dependencies, ...peerDependencies });
  return isBuiltin(id) || id.startsWith('#') || packages.some((name) => id === name || id.startsWith(`${name}/`));
}

// Node spends more time finding and linking small modules than running them, so importing the core opens only two
// chunks. Each takes the files that it names and all that they import. The scheduler has its own, because a bundler
// drops an unused file more surely than unused code.
const CORE_CHUNKS = [
  { name: 'task', test: /src[\\/](errors|task|time[\\/]time-interval|policies(?![\\/]json[\\/]))[\\/.]/ },
  { name: 'scheduler', test: /src[\\/]index\.ts$/ },
];

// yaml's build for Node.js is CommonJS, and would need a `require` inside an ES module.
const alias = { yaml: resolve('node_modules/yaml/browser/index.js') };
const shared = { platform: 'node', external: isInstalled, treeshake: { moduleSideEffects: 'no-external' } };
const output = {
  dir: 'dist',
  // An annotation is a comment that the user's own bundler reads.
  comments: { annotation: true, jsdoc: false, legal: false },
  postFooter: licencesOf,
  codeSplitting: { groups: CORE_CHUNKS },
};

export default defineConfig([
  {
    ...shared,
    input: { ...ENTRIES, cli: 'src/cli/index.ts' },
    // prom-client and commander are CommonJS, and an ES module that makes its own `require` cannot be bundled again.
    external: (id) => !isBuiltin(id) && isInstalled(id),
    plugins: [embedPage, publishTypes, esmExternalRequirePlugin({ external: ['util', /^node:/] })],
    resolve: { alias },
    checks: { pluginTimings: false },
    output: { ...output, format: 'esm', cleanDir: true, chunkFileNames: 'chunks/[name].js' },
  },
  // This build is for loaders that cannot load an ES module, as Jest's cannot by default. They have no `import()` either.
  {
    ...shared,
    input: ENTRIES,
    plugins: [embedPage],
    resolve: { alias: { ...alias, './module-loader.js': './module-loader.commonjs.js' } },
    output: {
      ...output,
      format: 'cjs',
      dynamicImportInCjs: false,
      entryFileNames: '[name].cjs',
      chunkFileNames: 'chunks/[name].cjs',
    },
  },
]);
