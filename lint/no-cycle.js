// An ESLint rule against import cycles. The published ones pass over imports of types, which tie files together too.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import ts from 'typescript';

/** The source files that a text imports, each with where the import stands. */
function importsIn(text, path) {
  return ts.preProcessFile(text).importedFiles.flatMap(({ fileName, pos }) => {
    if (!fileName.startsWith('.')) return [];
    const stem = resolve(dirname(path), fileName).replace(/\.js$/, '');
    const file = [`${stem}.ts`, `${stem}.tsx`].find(existsSync);
    return file === undefined ? [] : { file, pos };
  });
}

const known = new Map();

function importsOf(path) {
  const { mtimeMs } = statSync(path);
  if (known.get(path)?.mtimeMs !== mtimeMs)
    known.set(path, { mtimeMs, imports: importsIn(readFileSync(path, 'utf8'), path) });
  return known.get(path).imports;
}

/** The shortest chain of imports from one file to another, or null. */
function chainBetween(start, end) {
  const chains = new Map([[start, [start]]]);
  for (const [path, chain] of chains) {
    if (path === end) return chain;
    for (const { file } of importsOf(path)) if (!chains.has(file)) chains.set(file, [...chain, file]);
  }
  return null;
}

export const noCycle = {
  meta: { type: 'problem', messages: { cycle: 'This import makes a cycle: {{cycle}}.' } },
  create: ({ cwd, filename, sourceCode, report }) => ({
    Program() {
      for (const { file, pos } of importsIn(sourceCode.text, filename)) {
        const chain = chainBetween(file, filename);
        if (chain === null) continue;
        const cycle = [filename, ...chain].map((path) => relative(cwd, path)).join(' → ');
        report({ loc: sourceCode.getLocFromIndex(pos), messageId: 'cycle', data: { cycle } });
      }
    },
  }),
};
