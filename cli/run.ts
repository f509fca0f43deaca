/** Runs the command that the arguments name, and ends the process with its exit code. */
import { CommanderError } from 'commander';
import { SteptrailError } from '../core/errors.js';
import { messageOf } from '../core/json.js';
import { EXIT, printError, type ExitCode } from './output.js';
import { program } from './program.js';

function exitCodeOf(error: unknown): ExitCode {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
  const code = error instanceof SteptrailError ? error.code : 'INTERNAL';
  printError(`${code}: ${messageOf(error)}`);
  return code === 'INVALID_INPUT' || code === 'INVALID_DEFINITION' || code === 'TOO_LARGE' ? EXIT.usage : EXIT.failed;
}

// A reader such as `head` may leave early.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

await program.parseAsync().catch((error: unknown) => {
  process.exitCode = exitCodeOf(error);
});
// A project's own code may hold the process open, so it is ended, once a pipe has taken all the output.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((flushed) => stream.write('', flushed))),
);
process.exit();
