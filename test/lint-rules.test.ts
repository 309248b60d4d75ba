import { ESLint } from 'eslint';
import tseslint from 'typescript-eslint';
import { expect, test } from 'vitest';
import { ROOT } from './support/processes.js';

const eslint = new ESLint({ cwd: ROOT, overrideConfig: tseslint.configs.disableTypeChecked });

test.each([
  ['src/task/a.ts', "export * from '../policies/ask.js';", 0],
  ['src/policies/a.ts', "export * from '../task/task.js';", 1],
  ['src/sqlite/a.ts', "export type { A } from '../bullmq/index.js';", 1],
  ['src/nestjs/a.ts', "export * from '../index.js';", 0],
  ['src/nestjs/a.ts', "export * from '../scheduler/scheduler.js';", 1],
  ['src/testing/a.ts', "export * from '../index.js';", 1],
  ['src/task/a.ts', 'export const a = [Date.now(), new Date(), setTimeout, new Date(0)];', 3],
  ['src/time/clock.ts', 'export const a = [Date.now(), setTimeout];', 0],
])('the layer and real-time rules in %s: %s', async (filePath, code, count) => {
  const [{ messages }] = await eslint.lintText(code, { filePath });
  expect(messages.map(({ ruleId }) => ruleId)).toEqual(Array(count).fill(expect.stringContaining('no-restricted')));
});

test.each([
  ['an import', "export * from './dispatcher.js';", /admission.ts → .*dispatcher.ts → .*admission.ts/],
  ['an import of a type', "export type { Engine } from './assemble.js';", /assemble.ts → /],
  ['an import at run time', "export const later = import('./assemble.js');", /assemble.ts → /],
])('a cycle through %s is refused, and named', async (_, code, cycle) => {
  const [{ messages }] = await eslint.lintText(code, { filePath: 'src/scheduler/engine/admission.ts' });
  expect(messages).toMatchObject([{ ruleId: 'tickwright/no-cycle', message: expect.stringMatching(cycle) }]);
});
