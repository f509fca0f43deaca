#!/usr/bin/env node
/** The binary. Most of a short command's time goes to loading modules, so it runs from a bundle: see scripts/build/cli.js. */

/**
 * Temporal's worker cannot be bundled, and it and a project's actions must share one copy of the SDK with Steptrail.
 * An argument that only happens to be one of these words makes a command slower, and changes nothing else.
 */
const COMMANDS_WITH_A_WORKER = ['dev', 'worker', 'test', 'replay'];

const mayRunWorker = process.argv.slice(2).some((argument) => COMMANDS_WITH_A_WORKER.includes(argument));
await import(mayRunWorker ? './run.js' : '../bundle/run.js');
