import { SteptrailError } from '../../core/errors.js';
import { parseJson } from '../../core/json.js';
import { waitingApprovals } from '../../mcp-adapter/operations/decide.js';
import { workflowApprove } from '../../mcp-adapter/tools/workflow-approve.js';
import { readInput } from '../input.js';
import type { CommonOptions, ExitCode } from '../output.js';
import { inCommandWords } from '../render/command-words.js';
import { Session } from '../session.js';

interface Options extends CommonOptions {
  readonly questionId?: string;
  readonly reject?: boolean;
  readonly comment?: string;
  readonly values?: string;
}

async function onlyWaitingPath({ adapter }: Session, executionId: string): Promise<string> {
  const [path, ...others] = (await waitingApprovals(await adapter.temporal(), executionId)).map((wait) => wait.path);
  if (path === undefined)
    throw new SteptrailError(
      'INVALID_INPUT',
      `No step of ${executionId} is waiting for approval. \`steptrail diagnose\` says what it is doing.`,
    );
  if (others.length > 0)
    throw new SteptrailError(
      'INVALID_INPUT',
      `Several steps are waiting. Give the path of one: ${[path, ...others].slice(0, 20).join(', ')}.`,
    );
  return path;
}

export async function approve(options: Options, executionId: string, given?: string): Promise<ExitCode> {
  const valuesJson = readInput(options.values, '--values');
  const values = valuesJson === undefined ? undefined : parseJson(valuesJson);
  const session = new Session(options);
  const path = given ?? (await onlyWaitingPath(session, executionId));
  const { questionId, reject, comment } = options;
  const decision = { executionId, path, questionId, approved: !reject, comment, values };
  // The reply quotes the person's values, so its words must not be rewritten as flags.
  return session.print(workflowApprove, decision, (reply) => inCommandWords(workflowApprove.text(reply)));
}
