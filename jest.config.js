export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.[jt]s'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: {
    '\\.ts$': [
      'ts-jest',
      {
        useESM: true,
        tsconfig: { module: 'esnext', target: 'es2023', isolatedModules: true, esModuleInterop: true },
        diagnostics: false,
      },
    ],
  },
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  globalSetup: './test/support/global-setup.js',
  globalTeardown: './test/support/global-teardown.js',
  ...(process.env.CI && { reporters: ['default', './test/support/jest/no-skips.js'] }),
  testTimeout: 120_000,
  // Tests mostly wait on other processes, so more workers than cores pays.
  maxWorkers: 3,
};
