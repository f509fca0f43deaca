import { workflowExecutionList } from '../../mcp-adapter/tools/workflow-execution-list.js';
import type { CommonOptions, ExitCode } from '../output.js';
import { Session } from '../session.js';

type Options = CommonOptions &
  Partial<Record<'workflow' | 'search' | 'status' | 'project' | 'query', string> & Record<'limit' | 'offset', number>>;

export function list(options: Options): Promise<ExitCode> {
  const { workflow: workflowId, search, status, project: projectId, query, limit, offset } = options;
  return new Session(options).print(workflowExecutionList, {
    workflowId,
    search,
    status: status?.toUpperCase(),
    projectId,
    query,
    limit,
    offset,
  });
}
