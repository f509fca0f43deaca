import { once } from 'node:events';
import type { Client } from '@modelcontextprotocol/client';
import { mapValues, ownValue } from '../core/json.js';
import { MASK } from '../core/masks.js';
import { suggest } from '../core/suggest.js';
import type { Project } from '../project/project.js';
import type { McpServerSettings } from '../project/settings/index.js';
import { ActionError } from './action.js';
import { Connection as ApiConnection, type ConnectionUser } from './connections/connection.js';
import { urlUnder } from './connections/url.js';
import { connectClient, type McpServer } from './mcp-client.js';
import { codeOf, leavesConnectionUsable, mcpFailure } from './mcp-failure.js';

const IDLE_MS = 60_000;
const KEPT_STDERR = 20_000;
const QUOTED_STDERR = 1000;
/** Masking a shorter value, such as `1`, would mangle the text around it. */
const MIN_MASKED_LENGTH = 4;

/** What a connection needs of the action that uses it. */
interface CallerContext extends ConnectionUser {
  readonly signal: AbortSignal;
}

interface Connection {
  readonly client: Promise<Client>;
  /** The end of a stdio server's stderr. */
  stderr: string;
  callsInFlight: number;
  idleTimer?: NodeJS.Timeout;
}

/** A name in `passEnv` may end in `*`. */
function isInPassEnv(name: string, { passEnv = [] }: McpServerSettings): boolean {
  return passEnv.some((wanted) => (wanted.endsWith('*') ? name.startsWith(wanted.slice(0, -1)) : name === wanted));
}

function withSecrets(server: McpServerSettings, context: CallerContext): McpServer {
  const { secrets, host } = context;
  const connection = server.connection === undefined ? undefined : new ApiConnection(server.connection, context);
  const fill = (text: string): string => secrets.fillSetting(text);
  const passed = Object.entries(host.project.env()).filter(([name]) => isInPassEnv(name, server));
  return {
    ...server,
    connection,
    url: connection
      ? urlUnder(connection.name, connection.baseUrl, [{ from: 'definition', text: server.url ?? '' }]).href
      : server.url,
    args: server.args?.map(fill),
    env: { ...(Object.fromEntries(passed) as Record<string, string>), ...mapValues(server.env ?? {}, fill) },
    headers: mapValues(server.headers ?? {}, fill),
  };
}

/** The end of a dead server's stderr, without the values that it was given, any of which may be a secret. */
function quoteStderr(stderr: string, { env = {} }: McpServer, { secrets }: CallerContext): string {
  const masked = Object.values(env)
    .filter((value) => value.length >= MIN_MASKED_LENGTH)
    .sort((a, b) => b.length - a.length)
    .reduce((text, value) => text.replaceAll(value, MASK), secrets.scrubText(stderr));
  return masked.trim() === '' ? '' : `It wrote: ${masked.trim().slice(-QUOTED_STDERR)}`;
}

/** Others share the connection, so a call that is aborted only stops waiting for it. */
async function connected({ client }: Connection, signal: AbortSignal): Promise<Client> {
  await Promise.race([client, signal.aborted || once(signal, 'abort')]);
  signal.throwIfAborted();
  return client;
}

/**
 * Whether a request was refused unread, because the server does not know the session. MCP says 404, and servers that
 * follow the SDK's examples say 400. A tool that has run may end in either too, so a ping must get the same answer.
 */
async function hasLostSession(client: Client, error: unknown, signal: AbortSignal): Promise<boolean> {
  const status = codeOf(error);
  if (client.transport?.sessionId === undefined || (status !== 400 && status !== 404)) return false;
  return client.ping({ signal }).then(
    () => false,
    (ofPing: unknown) => codeOf(ofPing) === status,
  );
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

  /** If the server has forgotten the session, `work` runs once more on a new one. */
  async use<T>(name: string, context: CallerContext, work: (client: Client) => Promise<T>): Promise<T> {
    const { mcpServers } = context.settings;
    const settings = ownValue(mcpServers, name);
    if (!settings)
      throw new ActionError(
        `steptrail.yaml has no server "${name}" under mcpServers. ${suggest(name, Object.keys(mcpServers))}`,
      );
    const server = withSecrets(settings, context);
    // Changed settings get a connection of their own, and the old one idles out.
    const key = JSON.stringify([name, { ...server, connection: server.connection?.key }]);
    for (let isFirstSession = true; ; isFirstSession = false) {
      const connection = this.#open.get(key) ?? this.#connect(key, server, context.host.project);
      connection.callsInFlight++;
      clearTimeout(connection.idleTimer);
      let client: Client | undefined;
      try {
        client = await connected(connection, context.signal);
        return await work(client);
      } catch (error) {
        if (error instanceof ActionError || context.signal.aborted) throw error;
        if (!leavesConnectionUsable(error)) this.#forget(key, connection);
        if (isFirstSession && client && (await hasLostSession(client, error, context.signal))) continue;
        const quotedStderr = quoteStderr(connection.stderr, server, context);
        throw mcpFailure(error, name, { wasConnected: !!client, quotedStderr, connection: settings.connection });
      } finally {
        connection.callsInFlight--;
        if (connection.callsInFlight === 0) this.#closeWhenIdle(key, connection);
      }
    }
  }

  async close(): Promise<void> {
    const connections = [...this.#open.values()];
    this.#open.clear();
    await Promise.all(connections.map(({ client }) => closeClient(client)));
  }

  #closeWhenIdle(key: string, connection: Connection): void {
    const close = (): void => {
      this.#forget(key, connection);
      void closeClient(connection.client);
    };
    if (this.#open.get(key) === connection) connection.idleTimer = setTimeout(close, IDLE_MS).unref();
    else close();
  }

  #forget(key: string, connection: Connection): void {
    if (this.#open.get(key) === connection) this.#open.delete(key);
  }

  #connect(key: string, server: McpServer, project: Project): Connection {
    const keep = (text: string): void => {
      connection.stderr = (connection.stderr + text).slice(-KEPT_STDERR);
    };
    const forget = (): void => {
      this.#forget(key, connection);
    };
    const connection: Connection = { client: connectClient(server, project, keep), stderr: '', callsInFlight: 0 };
    connection.client.then((client) => (client.onclose = forget), forget);
    this.#open.set(key, connection);
    return connection;
  }
}
