import { readFileSync } from 'node:fs';
import { parse, extract } from 'jest-docblock';
import TestRunner from 'jest-runner';
import setup from '../global-setup.js';
import teardown from '../global-teardown.js';

const BUSY_FILES_AT_ONCE = 2;
const WAITING_FILES_AT_ONCE = 2;
const PRAGMAS = ['alone', 'waits', 'maxConcurrency'];

function readPragmas(path) {
  const pragmas = parse(extract(readFileSync(path, 'utf8')));
  const unknown = Object.keys(pragmas).find((name) => !PRAGMAS.includes(name));
  if (unknown) throw new Error(`${path} has the unknown pragma @${unknown}. Use @${PRAGMAS.join(', @')}.`);
  return pragmas;
}

/**
 * Runs each slow file in a process of its own. Pragmas in a file's first comment say when and how, and
 * CONTRIBUTING.md describes them. A file needs none to be run.
 */
export default class SlowRunner {
  #globalConfig;
  #context;

  constructor(globalConfig, context) {
    this.#globalConfig = globalConfig;
    this.#context = context;
  }

  async runTests(tests, watcher, onStart, onResult, onFailure, { serial }) {
    const [busy, waiting, alone] = [[], [], []];
    for (const test of tests) {
      const pragmas = readPragmas(test.path);
      const queue = 'alone' in pragmas ? alone : 'waits' in pragmas ? waiting : busy;
      queue.push({ test, maxConcurrency: Number(pragmas.maxConcurrency ?? this.#globalConfig.maxConcurrency) });
    }

    const runFile = async ({ test, maxConcurrency }) => {
      const runner = new TestRunner({ ...this.#globalConfig, maxWorkers: 1, maxConcurrency }, this.#context);
      runner.on('test-file-start', (args) => onStart(...args));
      runner.on('test-file-success', (args) => onResult(...args));
      runner.on('test-file-failure', (args) => onFailure(...args));
      await runner.runTests([test], watcher, { serial });
    };
    const drain = async (queue) => {
      while (queue.length > 0 && !watcher.isInterrupted()) await runFile(queue.shift());
    };
    const drainAtOnce = (count, queue) => Promise.all(Array.from({ length: count }, () => drain(queue)));

    const needsNewServer = alone.length > 0 && alone.length < tests.length;
    if (serial) await drain([...waiting, ...busy]);
    else {
      // Busy files wait too, so one more of them takes the place of the waiting ones once those have ended.
      const waitingThenBusy = drainAtOnce(WAITING_FILES_AT_ONCE, waiting).then(() => drain(busy));
      await Promise.all([waitingThenBusy, drainAtOnce(BUSY_FILES_AT_ONCE, busy)]);
    }

    // The schedules and open runs that other files left behind would keep Temporal busy.
    if (needsNewServer) await teardown().then(setup);
    process.env.TEST_OPTIMIZE = 'true';
    await drain(alone);
  }
}
