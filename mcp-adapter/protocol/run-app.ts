/** The console's run page as an MCP App, which a client may show beside a tool's reply. */
import type { CatalogTool } from '../catalog/index.js';

export const RUN_APP = {
  uri: 'ui://steptrail/run',
  name: 'run-page',
  title: "A run's page",
  description: 'An MCP App that shows an execution live. It is for the client to draw, and not for a model to read.',
  mimeType: 'text/html;profile=mcp-app',
  read: async (): Promise<string> => (await import('../../project/console-files.js')).selfContainedPage('app.js'),
};

const SHOWN_FOR: readonly string[] = [
  'workflow_diagnose',
  'workflow_execution_get_steps',
] satisfies CatalogTool['name'][];

const TOOLS_THE_APP_CALLS = [...SHOWN_FOR, 'workflow_status', 'workflow_execution_get_step'];

/** Links the App to the tools that it displays, unless `--tools` has left out a tool that the App calls. */
export function withRunApp<Listed extends { readonly name: string }>(tools: readonly Listed[]): Listed[] {
  const canRead = TOOLS_THE_APP_CALLS.every((name) => tools.some((tool) => tool.name === name));
  return tools.map((tool) =>
    canRead && SHOWN_FOR.includes(tool.name) ? { ...tool, _meta: { ui: { resourceUri: RUN_APP.uri } } } : tool,
  );
}
