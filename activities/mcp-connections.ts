import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { VERSION } from '../config/package.js';
import type { McpServerSettings } from '../config/settings.js';
import { mapValues, messageOf, own } from '../workflows/json.js';
import { suggest } from '../workflows/suggest.js';
import { ActionError } from './action.js';
import type { BuiltInContext } from './built-in.js';

const IDLE_MS = 60_000;

/** JSON-RPC's codes for a request that the server understood and refused. */
const REFUSALS = [-32600, -32601, -32602];

interface Connection {
  readonly client: Promise<Client>;
  users: number;
  idle?: NodeJS.Timeout;
}

function withSecrets(server: McpServerSettings, { secrets, host }: BuiltInContext): McpServerSettings {
  const fill = (text: string): string => secrets.fillSetting(text);
  const passed = Object.entries(host.project.env()).filter(([name]) => server.passEnv?.includes(name));
  return {
    ...server,
    args: server.args?.map(fill),
    env: { ...(Object.fromEntries(passed) as Record<string, string>), ...mapValues(server.env ?? {}, fill) },
    headers: mapValues(server.headers ?? {}, fill),
  };
}

async function transportTo(
  { url, headers, command = '', args, env }: McpServerSettings,
  cwd: string,
): Promise<Transport> {
  if (url !== undefined) {
    const { StreamableHTTPClientTransport } = await import('@modelcontextprotocol/sdk/client/streamableHttp.js');
    return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
  }
  const { StdioClientTransport } = await import('@modelcontextprotocol/sdk/client/stdio.js');
  // What a server logs could hold the secrets that it was given.
  return new StdioClientTransport({ command, args, env, cwd, stderr: 'ignore' });
}

async function closeClient(connecting: Promise<Client>): Promise<void> {
  const client = await connecting.catch(() => undefined);
  const transport = client?.transport as { terminateSession?: () => Promise<void> } | undefined;
  await Promise.race([
    transport?.terminateSession?.().catch(() => undefined),
    new Promise((done) => setTimeout(done, 1000).unref()),
  ]);
  await client?.close();
}

/** A worker's connections to MCP servers: one for each, shared by calls and closed when idle. */
export class McpConnections {
  readonly #open = new Map<string, Connection>();

  async use<T>(name: string, context: BuiltInContext, work: (client: Client) => Promise<T>): Promise<T> {
    const { mcpServers } = context.settings;
    const settings = own(mcpServers, name);
    if (!settings)
      throw new ActionError(
        `steptrail.yaml has no server "${name}" under mcpServers. ${suggest(name, Object.keys(mcpServers))}`,
      );
    const server = withSecrets(settings, context);
    // Changed settings get a connection of their own, and the old one idles out.
    const key = JSON.stringify([name, server]);
    const connection = this.#open.get(key) ?? this.#connect(key, server, context.host.project.dir);
    connection.users++;
    clearTimeout(connection.idle);
    try {
      return await work(await connection.client);
    } catch (error) {
      if (error instanceof ActionError || context.signal.aborted) throw error;
      const code = (error as { code?: unknown }).code;
      // Anything but an answer may mean a dead process or a lost session, so the next attempt connects afresh.
      if (typeof code !== 'number' || code > 0) this.#forget(key, connection);
      const isLasting = REFUSALS.includes(code as number) || code === 401 || code === 403 || code === 'ENOENT';
      throw new ActionError(`The MCP server "${name}" failed: ${messageOf(error)}`, { retryable: !isLasting });
    } finally {
      connection.users--;
      if (connection.users === 0) this.#retire(key, connection);
    }
  }

  async close(): Promise<void> {
    const connections = [...this.#open.values()];
    this.#open.clear();
    await Promise.all(connections.map(({ client }) => closeClient(client)));
  }

  #retire(key: string, connection: Connection): void {
    const close = (): void => {
      this.#forget(key, connection);
      void closeClient(connection.client);
    };
    if (this.#open.get(key) === connection) connection.idle = setTimeout(close, IDLE_MS).unref();
    else close();
  }

  #forget(key: string, connection: Connection): void {
    if (this.#open.get(key) === connection) this.#open.delete(key);
  }

  #connect(key: string, server: McpServerSettings, cwd: string): Connection {
    const connect = async (): Promise<Client> => {
      const sdk = await import('@modelcontextprotocol/sdk/client/index.js');
      const client = new sdk.Client({ name: 'steptrail', version: VERSION });
      client.onclose = () => {
        this.#forget(key, connection);
      };
      await client.connect(await transportTo(server, cwd));
      return client;
    };
    const connection: Connection = { client: connect(), users: 0 };
    this.#open.set(key, connection);
    return connection;
  }
}
