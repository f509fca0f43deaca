import { parseDuration } from '../../core/duration.js';
import { iso } from '../../core/time.js';
import { workflowExecutionList } from '../../mcp-adapter/tools/workflow-execution-list.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import { printError, type CommonOptions, type ExitCode } from '../output.js';
import { Session } from '../session.js';

type Options = CommonOptions &
  Partial<
    Record<'workflow' | 'search' | 'status' | 'project' | 'query' | 'since' | 'group' | 'contains' | 'cursor', string> &
      Record<'limit' | 'offset', number> & { label: Readonly<Record<string, string>> }
  >;

/** The tool takes only a time. */
function startOf(since: string): string {
  const ago = parseDuration(since);
  return ago === undefined ? since : iso(Math.max(0, serverNow() - ago));
}

export async function list(options: Options): Promise<ExitCode> {
  const { workflow: workflowId, search, status, project: projectId, query, limit, offset } = options;
  const session = new Session(options);
  // A duration counts back from the server's time.
  if (options.since !== undefined) await (await session.adapter.temporal()).gateway.readClock();
  const args = {
    contains: options.contains,
    labels: options.label,
    workflowId,
    search,
    status: status?.toUpperCase(),
    projectId,
    query,
    groupId: options.group,
    limit,
    offset,
    startDateFrom: options.since === undefined ? undefined : startOf(options.since),
  };
  let reply = await session.call(workflowExecutionList, { ...args, cursor: options.cursor });
  while (reply.cursor !== null && reply.executions.length === 0) {
    if (!options.json) printError(`No match in ${reply.scan?.searched ?? 0} runs so far.`);
    reply = await session.call(workflowExecutionList, { ...args, cursor: reply.cursor });
  }
  return session.printReply(workflowExecutionList, reply);
}
