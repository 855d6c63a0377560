export default {
  roots: ['<rootDir>/test'],
  globalSetup: '<rootDir>/scripts/build-wasm.mjs',
  testMatch: ['**/*.test.ts'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2023', parser: { syntax: 'typescript' } } }] },
  moduleNameMapper: {
    '^millrace$': '<rootDir>/services/client/index.ts',
    '^millrace/testing$': '<rootDir>/services/client/testing.ts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
  testTimeout: 120_000,
  // The end-to-end suites mostly wait on leases, so more of them fit than there are cores.
  maxWorkers: 4,
};
