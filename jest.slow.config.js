import fast from './jest.config.js';

export default {
  ...fast,
  displayName: 'slow',
  testMatch: ['**/*.slow.[jt]s'],
  runner: './test/support/jest/slow-runner.js',
};
