import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { execute, ROOT, runModule } from '../support/processes.js';
import { compile } from '../support/typescript.js';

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
  const sources = Object.fromEntries(blocks.map(({ name, code }) => [`${name}.ts`, `${code}\nexport {};`]));
  expect(blocks.length).toBeGreaterThan(5);
  expect(compile({ ...sources, 'application.d.ts': read('test/docs/application.d.ts') }).errors).toBe('');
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
