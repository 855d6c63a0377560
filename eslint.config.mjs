import js from '@eslint/js';
import globals from 'globals';
import ts from 'typescript-eslint';
import imports from './scripts/import-rules.mjs';

/** From the lowest up. Folders in one layer may not import each other. */
const LAYERS = [
  ['lib/job'],
  ['lib/records', 'lib/storage', 'lib/rpc', 'lib/analysis'],
  ['lib/formats', 'lib/cache'],
  ['lib/calls'],
  ['plan', 'task'],
  ['pipeline'],
  ['runner'],
  ['worker', 'coordinator'],
  ['client'],
  ['spark', 'streaming'],
  ['cli'],
].map((folders) => folders.map((folder) => `services/${folder}`));

const restrict = (pattern) => ({ 'no-restricted-imports': ['error', { patterns: [pattern] }] });

export default ts.config(
  { ignores: ['dist', 'out', '.bench', '.tools', 'services/lib/rpc/generated'] },
  js.configs.recommended,
  ts.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['services/**/*.ts', 'plugins/**/*.ts'],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
      eqeqeq: 'error',
    },
  },
  { files: ['**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  { files: ['test/**'], languageOptions: { globals: globals.jest } },
  {
    files: ['services/**/*.ts'],
    plugins: { imports },
    rules: { 'imports/no-cycle': 'error', 'imports/layers': ['error', LAYERS] },
  },
  // The plugin API offers services, and sizes a job's concurrency by them.
  { files: ['services/lib/job/{define,normalize}.ts'], rules: { 'imports/layers': 'off' } },
  { files: ['plugins/**'], rules: restrict({ regex: '/services/', message: 'Plugins use the public API alone.' }) },
  {
    files: ['services/plan/**', 'services/coordinator/scheduler/**'],
    rules: {
      ...restrict({
        regex: '^node:(?!assert)|/(journal|storage|formats|cache)/|/rpc/(?!generated/)',
        message: 'The plan and the scheduler do no I/O.',
      }),
      'no-restricted-globals': ['error', 'Date', 'setTimeout', 'setInterval', 'performance', 'process'],
    },
  },
);
