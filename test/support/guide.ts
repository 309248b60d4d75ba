import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { succeed } from './installed.js';
import { eventually, launch, ROOT } from './processes.js';

const STEP = /^```js\n(\/\/ (\S+)\n[^]*?)^```\n(?:\n```text\n([^]*?)^```)?/gm;

/** Does what the guide tells its reader to, in a project that has the package and its peers installed. */
export async function followGuide(cwd, databaseUrl) {
  const steps = [...readFileSync(join(ROOT, 'docs/guide.md'), 'utf8').matchAll(STEP)];
  expect(steps).toHaveLength(6);
  for (const [, code, file, output] of steps) {
    writeFileSync(join(cwd, file), code);
    const run = () => succeed(cwd, process.execPath, file);
    if (output) expect((await run()) + (file === 'store.mjs' ? await run() : '')).toBe(output);
  }

  const replicas = [0, 1, 2].map(() => launch(['replica.mjs'], { cwd, env: { DATABASE_URL: databaseUrl } }));
  const ids = () => replicas.flatMap(({ stdout }) => stdout.match(/^tick@.*/gm) ?? []);
  for (const replica of replicas) {
    const before = ids().length;
    await eventually(() => expect(ids().length).toBeGreaterThan(before + 1));
    expect([await replica.kill('SIGTERM'), replica.stderr]).toEqual([0, '']);
  }
  expect(new Set(ids()).size).toBe(ids().length);
}
