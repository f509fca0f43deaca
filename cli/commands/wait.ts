import { followToEnd } from '../follow.js';
import { EXIT, type CommonOptions, type ExitCode } from '../output.js';
import { Session } from '../session.js';

export async function wait(options: CommonOptions, executionId: string): Promise<ExitCode> {
  // A script must not mistake an interrupted wait for the run's success.
  return (await followToEnd(new Session(options), executionId, options)) ?? EXIT.failed;
}
