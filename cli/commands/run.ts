import { workflowExecute } from '../../mcp-adapter/tools/workflow-execute.js';
import { backgroundDev } from '../background-dev.js';
import { followToEnd } from '../follow.js';
import { readInput } from '../input.js';
import { EXIT, print, printError, printJson, type CommonOptions, type ExitCode } from '../output.js';
import { Session } from '../session.js';

interface Options extends CommonOptions {
  readonly input?: string;
  readonly detach?: boolean;
  readonly id?: string;
  readonly label?: Readonly<Record<string, string>>;
  readonly project?: string;
  readonly taskQueue?: string;
}

const INSTALL_TIMEOUT_MS = 600_000;

export async function run(options: Options, flow: string): Promise<ExitCode> {
  const inputJson = readInput(options.input);
  const onStart = (): void => {
    printError('Starting `steptrail dev` in the background. `steptrail dev --stop` ends it.');
  };
  const session = new Session(options, { dev: backgroundDev(INSTALL_TIMEOUT_MS, onStart) });
  const { id, project: projectId, taskQueue } = options;
  const started = await session.call(workflowExecute, {
    workflowIdentifier: flow,
    inputJson,
    executionId: id,
    labels: options.label,
    projectId,
    taskQueue,
  });
  const { execution_id: executionId } = started;
  if (!(options.json && options.detach)) for (const notice of started.notices) printError(notice);
  if (options.detach) {
    if (options.json) printJson(started);
    else print(executionId);
    return EXIT.ok;
  }

  if (!options.json) print(`${started.reused ? 'Found' : 'Started'} ${executionId}`);
  return (await followToEnd(session, executionId, options, { sync: true, reused: started.reused })) ?? EXIT.ok;
}
