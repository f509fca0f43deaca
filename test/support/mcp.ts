import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { onCleanup } from './cleanup.js';
import { BIN, NODE_FLAGS, type Env } from './processes.js';

async function connect(transport) {
  const client = new Client({ name: 'test', version: '0' });
  await client.connect(transport);
  onCleanup(() => client.close());
  // From here on, the client checks each reply against its tool's output schema.
  await client.listTools();

  const mcp = {
    client,
    /** What the server wrote to standard error, over stdio. */
    log: '',
    /** The whole result. */
    raw: (name: string, args = {}): Promise<any> => client.callTool({ name, arguments: args }),
    /** The structured reply. Throws the text of an error. */
    async call(name: string, args = {}) {
      const result = await mcp.raw(name, args);
      if (result.isError) throw new Error(result.content[0].text);
      return result.structuredContent;
    },
    /** The text of the error that a call must end with. */
    async refusal(name: string, args = {}): Promise<string> {
      const result = await mcp.raw(name, args);
      if (!result.isError) throw new Error(`${name} did not fail: ${result.content[0].text}`);
      return result.content[0].text;
    },
    /** Starts a workflow, and gives its execution id. */
    async start(workflowIdentifier: string, input?: unknown, more = {}): Promise<string> {
      return (await mcp.call('workflow_execute', { workflowIdentifier, input, ...more })).execution_id;
    },
    /** The reply of workflow_run_wait once the execution has closed. */
    async finish(executionId: string) {
      let reply;
      for (const deadline = Date.now() + 100_000; Date.now() < deadline;) {
        reply = await mcp.call('workflow_run_wait', { executionId, waitSeconds: 20 });
        if (reply.done) return reply;
      }
      throw new Error(`${executionId} did not close: ${JSON.stringify(reply)}`);
    },
    run: async (workflowIdentifier: string, input?: unknown, more = {}) =>
      mcp.finish(await mcp.start(workflowIdentifier, input, more)),
    steps: async (executionId: string, more = {}): Promise<any[]> =>
      (await mcp.call('workflow_execution_get_steps', { executionId, ...more })).steps,
    status: async (executionId: string): Promise<string> => (await mcp.call('workflow_status', { executionId })).status,
    diagnose: async (executionId: string, more = {}) =>
      (await mcp.call('workflow_diagnose', { executionId, ...more })).diagnosis,
  };
  transport.stderr?.on('data', (text) => (mcp.log += text));
  return mcp;
}

export type Mcp = Awaited<ReturnType<typeof connect>>;

/** The MCP SDK's client, on `steptrail mcp` of the built binary. */
export function connectStdio(dir: string, env: Env = {}, flags: string[] = []) {
  const defined = Object.fromEntries(
    Object.entries({ ...process.env, ...env }).filter(([, value]) => value !== undefined),
  );
  return connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [...NODE_FLAGS, BIN, 'mcp', '--dir', dir, ...flags],
      env: defined as never,
      stderr: 'pipe',
    }),
  );
}

export function connectHttp(url: string, token?: string) {
  return connect(
    new StreamableHTTPClientTransport(new URL(url), {
      requestInit: { headers: token ? { authorization: `Bearer ${token}` } : {} },
    }),
  );
}
