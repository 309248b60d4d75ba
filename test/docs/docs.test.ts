import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { execute, ROOT, runModule } from '../support/processes.js';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const list = (folder, ending) =>
  readdirSync(join(ROOT, folder))
    .filter((name) => name.endsWith(ending))
    .map((name) => join(folder, name));

const pages = ['README.md', ...list('docs', '.md')];
// A `text` block straight after a `ts` block is what that code prints.
const blocks = pages.flatMap((page) =>
  [...read(page).matchAll(/^```ts\n([^]*?)^```\n(?:\n```text\n([^]*?)^```)?/gm)].map(([, code, output], index) => ({
    name: `${page.replace('/', '-')}-${index + 1}`,
    code,
    output,
  })),
);

test('the code in the README and the docs type-checks against the built package', () => {
  const files = new Map(blocks.map(({ name, code }) => [join(ROOT, `${name}.ts`), `${code}\nexport {};`]));
  const options = {
    strict: true,
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ES2022,
    types: ['node'],
    skipLibCheck: true,
  };
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => files.get(path) ?? ts.sys.readFile(path);
  const program = ts.createProgram([...files.keys(), join(ROOT, 'test/docs/application.d.ts')], options, host);
  expect(files.size).toBeGreaterThan(5);
  expect(ts.formatDiagnostics(ts.getPreEmitDiagnostics(program), host)).toBe('');
});

test.each(blocks.filter(({ output }) => output))('$name prints what the page says', async ({ code, output }) => {
  const { outputText } = ts.transpileModule(code, { compilerOptions: { target: 'es2022', module: 'esnext' } });
  expect(await runModule(outputText, [], { env: { TZ: 'Pacific/Chatham' } })).toEqual({
    code: 0,
    stdout: output,
    stderr: '',
  });
});

test.each(list('docs/examples', '.mjs'))('%s prints what it says and exits', async (example) => {
  const promised = read(example)
    .split('// Prints:\n')[1]
    .replace(/^\/\/ /gm, '');
  const pattern = promised.replace(/[.*+?^${}()|[\]\\]/g, '\\$&').replaceAll('…', '.+');
  const result = await execute(process.execPath, [example], { env: {} });
  expect(result).toEqual({ code: 0, stdout: expect.stringMatching(`^${pattern}$`), stderr: '' });
});

test.each(pages)('the links in %s lead somewhere', (page) => {
  const links = [...read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => join(dirname(page), target));
  expect(links.filter((link) => !existsSync(join(ROOT, link)))).toEqual([]);
});
