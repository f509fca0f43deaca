/** Connects to an MCP server of any revision. */
import type { Readable } from 'node:stream';
import type { Client, FetchLike, Transport } from '@modelcontextprotocol/client';
import { fetch } from 'undici';
import { asRecord } from '../core/loose.js';
import { VERSION } from '../project/package.js';
import type { Project } from '../project/project.js';
import type { McpServerSettings } from '../project/settings.js';
import { dispatcherFor } from './http/dispatcher.js';

/** JSON-RPC's codes for a request that the server understood and refused. */
export const REFUSALS: readonly unknown[] = [-32600, -32601, -32602];
const UNSUPPORTED_REVISION = -32022;
const MOST_PAGES = 100;

/** An HTTP status, a JSON-RPC code, which is negative, or the name of a fault of the SDK or the system. */
export function codeOf(error: unknown): unknown {
  const { status, code } = asRecord(error);
  return status ?? code;
}

async function transportTo(
  { url, headers, command = '', args, env }: McpServerSettings,
  project: Project,
  onStderr: (text: string) => void,
): Promise<Transport> {
  if (url !== undefined) {
    const { StreamableHTTPClientTransport } = await import('@modelcontextprotocol/client');
    const dispatcher = dispatcherFor(project.env());
    const send = (target: string | URL, init?: object): unknown => fetch(target, { ...init, dispatcher });
    // The SDK is typed against Node's own copy of undici.
    return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers }, fetch: send as FetchLike });
  }
  const { StdioClientTransport } = await import('@modelcontextprotocol/client/stdio');
  const transport = new StdioClientTransport({ command, args, env, cwd: project.dir, stderr: 'pipe' });
  (transport.stderr as Readable).setEncoding('utf8').on('data', onStderr);
  return transport;
}

/**
 * Begins with `initialize`, and negotiates only with a server that refuses it. The SDK's own order is the reverse, which
 * starts every stdio server twice, waits a minute on one that ignores its probe, and gives up on one that answers 500.
 */
export async function connectClient(
  server: McpServerSettings,
  project: Project,
  onStderr: (text: string) => void,
): Promise<Client> {
  const sdk = await import('@modelcontextprotocol/client');
  const { resultValidator } = await import('./mcp-results.js');
  async function connect(mode: 'legacy' | 'auto'): Promise<Client> {
    const client = new sdk.Client(
      { name: 'steptrail', version: VERSION },
      { versionNegotiation: { mode }, listMaxPages: MOST_PAGES, jsonSchemaValidator: resultValidator() },
    );
    await client.connect(await transportTo(server, project, onStderr));
    return client;
  }
  return connect('legacy').catch((error: unknown) => {
    if (![400, 404, UNSUPPORTED_REVISION, ...REFUSALS].includes(codeOf(error))) throw error;
    return connect('auto');
  });
}
