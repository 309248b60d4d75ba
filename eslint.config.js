import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';
import { noCycle } from './lint/no-cycle.js';

const ADAPTERS = ['handlers', 'monitoring', 'opentelemetry', 'nestjs'];

// A folder imports only from the rows above its own.
const LAYERS = [
  ['runtime'],
  ['errors'],
  ['time'],
  ['calendar'],
  ['policies'],
  ['runs'],
  ['task'],
  ['scheduler'],
  ['testing'],
  ['sqlite', 'postgres', 'bullmq'],
  ADAPTERS,
  ['config'],
  ['operations'],
  ['dashboard'],
  ['cli'],
];

const layerRules = LAYERS.flatMap((row, index) =>
  row.map((folder) => {
    const forbidden = LAYERS.slice(index)
      .flat()
      .filter((other) => other !== folder);
    const [regex, message] = ADAPTERS.includes(folder)
      ? [
          '^\\.\\./(?!index\\.js|errors/|time/|monitoring/metrics\\.js)',
          'An adapter uses only the public API, helpers for errors and time, and the list of metrics.',
        ]
      : [
          `^(\\.\\./)+(${[...forbidden, 'index\\.js'].join('|')})(/|$)|^tickwright`,
          `src/${folder} may import only from the layers above it.`,
        ];
    return {
      files: [`src/${folder}/**/*.{ts,tsx}`],
      rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns: [{ regex, message }] }] },
    };
  }),
);

const message = 'Only src/time/clock.ts reads real time. Use a Clock.';
const realTimeRules = {
  'no-restricted-globals': [
    'error',
    ...['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval', 'performance'].map((name) => ({ name, message })),
  ],
  'no-restricted-properties': [
    'error',
    { object: 'Date', property: 'now', message },
    { object: 'process', property: 'hrtime', message },
    { object: 'process', property: 'uptime', message },
    { object: 'AbortSignal', property: 'timeout', message },
    { object: 'globalThis', message },
  ],
  'no-restricted-syntax': [
    'error',
    { selector: 'NewExpression[callee.name="Date"][arguments.length=0]', message },
    { selector: 'CallExpression[callee.name="Date"]', message },
    { selector: 'ImportDeclaration[source.value=/^(node:)?(timers|perf_hooks)/]', message },
  ],
};

export default defineConfig(
  globalIgnores(['dist', 'docs/api']),
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['**/*.{ts,tsx}'], extends: [tseslint.configs.recommended] },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/unified-signatures': ['error', { ignoreDifferentlyNamedParameters: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
    },
  },
  { files: ['src/**/*.{ts,tsx}'], ignores: ['src/time/clock.ts'], rules: realTimeRules },
  {
    files: ['src/**/*.{ts,tsx}'],
    plugins: { tickwright: { rules: { 'no-cycle': noCycle } } },
    rules: { 'tickwright/no-cycle': 'error' },
  },
  layerRules,
);
