import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Logger } from 'pino';
import { SteptrailError, systemCode } from '../../config/errors.js';
import { messageOf } from '../../workflows/json.js';
import type { Adapter } from '../adapter.js';
import { readOnly, type Caller } from '../caller.js';
import { Authenticator, METADATA_PATH } from './auth/index.js';
import { answerCodec } from './codec-endpoint.js';
import { assertOrigin, baseUrlOf, httpSettings, isLoopback, readJsonBody, type HttpSettings } from './http-guards.js';
import { McpEndpoint } from './mcp-endpoint.js';
import { Metrics } from './metrics.js';
import { HttpRefusal } from './refusal.js';

const DRAIN_MS = 10_000;
const READY_MS = 2000;

const CORS = {
  'access-control-allow-methods': 'POST',
  'access-control-allow-headers':
    'authorization, authorization-extras, content-type, mcp-protocol-version, mcp-session-id, x-namespace',
  'access-control-expose-headers': 'mcp-session-id, www-authenticate',
  vary: 'origin',
};

export interface HttpOptions {
  readonly host: string;
  readonly port: number;
  readonly isReadOnly?: boolean;
  readonly log: Logger;
}

export interface HttpService {
  /** Of the MCP endpoint. */
  readonly url: string;
  /** Takes no new requests, ends open waits with their normal reply, and lets other calls finish. */
  stop(): Promise<void>;
}

function send(
  response: ServerResponse,
  status: number,
  body: unknown,
  headers: Readonly<Record<string, string>> = {},
): void {
  response
    .writeHead(status, { 'content-type': 'application/json', 'cache-control': 'no-store', ...headers })
    .end(typeof body === 'string' ? body : JSON.stringify(body));
}

class Routes {
  readonly stopping = new AbortController();
  readonly auth: Authenticator;
  readonly #settings: HttpSettings;
  readonly #metrics: Metrics;
  readonly #mcp: McpEndpoint;

  constructor(
    private readonly adapter: Adapter,
    namespace: string,
    private readonly options: HttpOptions,
  ) {
    this.auth = new Authenticator(adapter.project);
    this.#settings = httpSettings(adapter.project.env());
    this.#metrics = new Metrics(() => adapter.openHistoryRequests);
    this.#mcp = new McpEndpoint(
      { adapter, namespace, log: () => Promise.resolve(options.log), stopping: this.stopping.signal },
      this.#metrics,
      this.#settings.maxWaits,
    );
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      await this.#route(request, response);
    } catch (error) {
      if (!(error instanceof HttpRefusal)) this.options.log.error({ err: error }, 'A request failed');
      const { status, message, headers } =
        error instanceof HttpRefusal ? error : new HttpRefusal(503, 'The server cannot answer now. Its log says why.');
      this.#metrics.refusals.inc({ status });
      if (response.headersSent) response.destroy();
      else
        send(
          response,
          status,
          { jsonrpc: '2.0', id: null, error: { code: status === 400 ? -32700 : -32000, message } },
          headers,
        );
    }
  }

  async #route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const baseUrl = baseUrlOf(request, isLoopback(this.options.host), this.#settings);
    const [path = ''] = (request.url ?? '').split('?');
    const codecRoute = /^\/codec\/(encode|decode)$/.exec(path)?.[1] as 'encode' | 'decode' | undefined;
    if (path !== '/mcp' && !codecRoute) return this.#open(path, baseUrl, response);

    const { origin } = request.headers;
    assertOrigin(origin, await this.#origins(request, codecRoute !== undefined));
    if (origin !== undefined)
      for (const [name, value] of Object.entries({ ...CORS, 'access-control-allow-origin': origin }))
        response.setHeader(name, value);
    if (request.method === 'OPTIONS') return void response.writeHead(204).end();

    const caller = await this.#caller(request, baseUrl);
    if (request.method !== 'POST')
      throw new HttpRefusal(405, 'This server keeps no sessions or streams. Use POST.', { allow: 'POST' });
    const body = await readJsonBody(request, this.#settings.maxBodyBytes);
    if (!codecRoute) return this.#mcp.handle(request, response, body, caller);
    send(
      response,
      200,
      await answerCodec(await this.adapter.temporal(), codecRoute, body, caller, request.headers['x-namespace']),
    );
  }

  async #caller({ headers }: IncomingMessage, baseUrl: string): Promise<Caller> {
    const caller = await this.auth.authenticate(headers.authorization, baseUrl);
    return this.options.isReadOnly ? readOnly(caller) : caller;
  }

  async #origins({ socket }: IncomingMessage, isCodec: boolean): Promise<string[]> {
    const { origins, publicUrl } = this.#settings;
    if (!isCodec)
      return [`http://127.0.0.1:${socket.localPort ?? ''}`, ...(publicUrl ? [publicUrl.origin] : []), ...origins];
    const { uiUrl } = (await this.adapter.temporal()).endpoint;
    return uiUrl === null ? [] : [new URL(uiUrl).origin];
  }

  /** The routes that need no token. They tell nothing of any run. */
  async #open(path: string, baseUrl: string, response: ServerResponse): Promise<void> {
    const metadata =
      path === METADATA_PATH || path === `${METADATA_PATH}/mcp` ? this.auth.metadata(baseUrl) : undefined;
    const { registry } = this.#metrics;
    if (metadata) send(response, 200, metadata, { 'access-control-allow-origin': '*' });
    else if (path === '/healthz') send(response, 200, { status: 'ok' });
    else if (path === '/metrics')
      send(response, 200, await registry.metrics(), { 'content-type': registry.contentType });
    else if (path !== '/readyz') throw new HttpRefusal(404, 'There is nothing here. MCP is at /mcp.');
    else if (await this.#isReady()) send(response, 200, { status: 'ready' });
    else send(response, 503, { status: 'unavailable' });
  }

  async #isReady(): Promise<boolean> {
    try {
      const temporal = await this.adapter.temporal();
      await temporal.call(
        'The namespace',
        () => temporal.service.describeNamespace({ namespace: temporal.namespace }),
        { timeoutMs: READY_MS },
      );
      return !this.stopping.signal.aborted;
    } catch (error) {
      this.options.log.warn(`Not ready: ${messageOf(error)}`);
      return false;
    }
  }
}

export async function serveHttp(adapter: Adapter, options: HttpOptions): Promise<HttpService> {
  const { host, port } = options;
  const routes = new Routes(adapter, (await adapter.target()).namespace, options);
  if (!isLoopback(host) && !routes.auth.isConfigured) {
    throw new SteptrailError(
      'FORBIDDEN',
      `Serving on ${host} needs authentication. Make a token with \`steptrail token create\`, or set STEPTRAIL_TOKENS or STEPTRAIL_JWT_ISSUER.`,
    );
  }
  const server = createServer((request, response) => void routes.handle(request, response));
  // Longer than the idle timeout of the usual load balancers, which would otherwise send on a socket that is closing.
  server.keepAliveTimeout = 65_000;
  try {
    await once(server.listen({ port, host, backlog: 2048 }), 'listening');
  } catch (cause) {
    const why =
      systemCode(cause) === 'EADDRINUSE'
        ? `Port ${port} is taken. Stop what uses it, or choose another with --port.`
        : `${host}:${port} cannot be listened on: ${messageOf(cause)}.`;
    throw new SteptrailError('UNAVAILABLE', why, { cause });
  }
  return {
    url: `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}/mcp`,
    async stop() {
      const closed = once(server.close(), 'close');
      routes.stopping.abort();
      const until = Date.now() + DRAIN_MS;
      const sweeper = setInterval(() => {
        if (Date.now() < until) server.closeIdleConnections();
        else server.closeAllConnections();
      }, 25);
      await closed;
      clearInterval(sweeper);
    },
  };
}
