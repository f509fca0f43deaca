/** The MCP SDK's own client, on the built binary. */
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { atExit, BIN } from './lab.js';

async function connect(transport) {
  const client = new Client({ name: 'steptrail-lab', version: '1' });
  await client.connect(transport);

  const raw = (name, args, options) => client.callTool({ name, arguments: args }, undefined, options);

  /** The structured reply. Throws the text of an error. */
  async function call(name, args, options) {
    const result = await raw(name, args, options);
    if (result.isError) throw new Error(result.content[0].text);
    return result.structuredContent;
  }

  /** The last reply of workflow_run_wait: the execution has closed, or waits for input. */
  async function finish(executionId) {
    for (;;) {
      const reply = await call('workflow_run_wait', { executionId });
      if (reply.done || reply.diagnosis.code === 'WAITING_FOR_INPUT') return reply;
    }
  }

  return {
    client,
    raw,
    call,
    finish,
    start: async (workflowIdentifier, input, more) =>
      (await call('workflow_execute', { workflowIdentifier, input, ...more })).execution_id,
    /** The result of a run that must complete. */
    async run(workflowIdentifier, input) {
      const started = await call('workflow_execute', { workflowIdentifier, input, waitForResult: true });
      const { status, result, error } = started.sync ? started : await finish(started.execution_id);
      if (status !== 'COMPLETED') throw new Error(`${workflowIdentifier} is ${status}: ${error?.message}`);
      return result;
    },
  };
}

/** Connects to a Node program that serves MCP over stdio. */
export async function connectProgram(args, env = {}) {
  const transport = new StdioClientTransport({
    command: process.execPath,
    args,
    env: { ...process.env, ...env },
    stderr: 'ignore',
  });
  // The transport forgets the pid once the process has ended.
  const kill = () => transport.pid && process.kill(transport.pid, 'SIGKILL');
  atExit(kill);
  return { ...(await connect(transport)), kill };
}

export const connectStdio = (dir, env) => connectProgram([BIN, 'mcp', '--dir', dir], env);

export const connectHttp = (url) => connect(new StreamableHTTPClientTransport(new URL(url)));
