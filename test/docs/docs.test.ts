import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { loadScheduler } from 'tickwright/config';
import ts from 'typescript';
import { expect, test, vi } from 'vitest';
import { execute, ROOT, runModule, scratchFolder } from '../support/processes.js';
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

/** The anchors that GitHub gives to a page's headings. */
function anchorsOf(page) {
  const headings =
    read(page)
      .replace(/^```[^]*?^```/gm, '')
      .match(/^#+ .*/gm) ?? [];
  return headings.map((heading) =>
    heading
      .replace(/^#+ /, '')
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test.each([...pages, 'CHANGELOG.md'])('the links in %s lead to a file, and to a heading in it', (page) => {
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('the README leads to every page', () => {
  expect(pages.slice(1).filter((page) => !read('README.md').includes(`(${page}`))).toEqual([]);
});

test('the settings files in the docs are sound', async () => {
  const files = pages.flatMap((page) => [...read(page).matchAll(/^```yaml\n([^]*?)^```/gm)].map(([, text]) => text));
  expect(files.length).toBeGreaterThan(2);
  const holidays = 'BEGIN:VEVENT\nSUMMARY:Public holiday\nDTSTART:20271225\nEND:VEVENT';
  vi.stubEnv('SLACK_WEBHOOK', 'https://chat.test/hook');
  for (const text of files) {
    const code = 'const work = () => {}; module.exports = Object.assign(work, { send: work, resizeAll: work });';
    const modules = Object.fromEntries((text.match(/\.\/[\w/]+\.js\b/g) ?? []).map((path) => [path, code]));
    const folder = scratchFolder({ ...modules, 'backups/empty': '', 'holidays.ics': holidays, 'jobs.yaml': text });
    await expect(loadScheduler(join(folder, 'jobs.yaml'))).resolves.toBeDefined();
  }
});
