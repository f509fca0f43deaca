/** A reporter that fails the run if a test was skipped, whether by a condition, `.skip`, `.todo` or another's `.only`. */
export default class NoSkips {
  #isFiltered;
  #skipped = [];

  constructor({ testNamePattern }) {
    this.#isFiltered = Boolean(testNamePattern);
  }

  onTestResult({ path }, { testResults }) {
    for (const { status, fullName } of testResults) {
      if (status !== 'passed' && status !== 'failed') this.#skipped.push(`${path}: ${fullName}`);
    }
  }

  onRunComplete() {
    const error = this.getLastError();
    if (error) console.error(error.message);
  }

  getLastError() {
    if (this.#isFiltered || this.#skipped.length === 0) return undefined;
    return new Error(`CI is set, so no test may be skipped. These were:\n${this.#skipped.join('\n')}`);
  }
}
