/** Connects to an MCP server of any revision. */
import type { Readable } from 'node:stream';
import type { Client, Transport } from '@modelcontextprotocol/client';
import { VERSION } from '../project/package.js';
import type { Project } from '../project/project.js';
import type { McpServerSettings } from '../project/settings/index.js';
import type { Connection } from './connections/connection.js';
import { codeOf, REFUSALS } from './mcp-failure.js';

const UNSUPPORTED_REVISION = -32022;
const MAX_PAGES = 100;

/** An entry of `mcpServers`, with its secrets filled in and its whole URL. */
export interface McpServer extends Omit<McpServerSettings, 'connection'> {
  readonly connection?: Connection;
}

async function transportTo(
  { url, headers, connection, command = '', args, env }: McpServer,
  project: Project,
  onStderr: (text: string) => void,
): Promise<Transport> {
  if (url !== undefined) {
    const { HttpTransport } = await import('./mcp-http.js');
    return new HttpTransport(url, headers, project.env(), connection);
  }
  const { stdioTransport } = await import('./mcp-stdio.js');
  const transport = stdioTransport({ command, args, env, cwd: project.dir, stderr: 'pipe' });
  (transport.stderr as Readable).setEncoding('utf8').on('data', onStderr);
  return transport;
}

/**
 * Begins with `initialize`, and negotiates only with a server that refuses it. The SDK's own order is the reverse, which
 * starts every stdio server twice, waits a minute on one that ignores its probe, and gives up on one that answers 500.
 */
export async function connectClient(
  server: McpServer,
  project: Project,
  onStderr: (text: string) => void,
): Promise<Client> {
  const sdk = await import('@modelcontextprotocol/client');
  const { resultValidator } = await import('./mcp-results.js');
  async function connect(mode: 'legacy' | 'auto'): Promise<Client> {
    const client = new sdk.Client(
      { name: 'steptrail', version: VERSION },
      { versionNegotiation: { mode }, listMaxPages: MAX_PAGES, jsonSchemaValidator: resultValidator() },
    );
    await client.connect(await transportTo(server, project, onStderr));
    return client;
  }
  return connect('legacy').catch((error: unknown) => {
    if (![400, 404, UNSUPPORTED_REVISION, ...REFUSALS].includes(codeOf(error))) throw error;
    return connect('auto');
  });
}
