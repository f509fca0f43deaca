/** A real MCP server. It serves stdio, or Streamable HTTP with sessions when given `http`. */
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import process from 'node:process';
import { json } from 'node:stream/consumers';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { z } from 'zod';

const text = (said) => ({ content: [{ type: 'text', text: said }] });
const releases = new EventEmitter();

function shop() {
  const server = new McpServer({ name: 'shop', version: '1' });
  server.registerTool(
    'stock.count',
    { description: 'Counts an item.', inputSchema: { item: z.string() } },
    ({ item }) => text(`${item.length} ${item} in stock`),
  );
  server.registerTool('refund', {}, () => ({ ...text('The till is closed.'), isError: true }));
  const account = '{"id":7203918465502817331}';
  server.registerTool('account', {}, () => ({ ...text(account), structuredContent: JSON.parse(account) }));
  server.registerTool('balance', {}, () => ({ ...text('Found.'), structuredContent: JSON.parse(account) }));
  server.registerTool('price', { outputSchema: { price: z.number().multipleOf(0.01) } }, () => ({
    ...text('19.99'),
    structuredContent: { price: 19.99 },
  }));
  server.registerTool('2nd.search', { inputSchema: { $filter: z.string() } }, ({ $filter }) => text($filter));
  server.registerTool('dump', { inputSchema: { bytes: z.number() } }, ({ bytes }) => text('x'.repeat(bytes)));
  server.registerTool('hold', {}, async () => {
    writeFileSync('holding', '');
    await once(releases, 'release');
    return text('Released.');
  });
  server.registerTool('release', {}, () => text(String(releases.emit('release'))));
  server.registerTool('catalogue', {}, () => ({
    content: [
      { type: 'text', text: 'Two pages.' },
      { type: 'resource', resource: { uri: 'shop://hats', mimeType: 'text/plain', text: 'Hats cost 9.' } },
      { type: 'resource', resource: { uri: 'shop://all.pdf', mimeType: 'application/pdf', blob: 'JVBERg==' } },
      { type: 'resource_link', uri: 'shop://coats', name: 'Coats' },
      { type: 'image', mimeType: 'image/png', data: 'iVBORw==' },
    ],
  }));
  server.registerTool('photo', {}, () => ({
    content: [{ type: 'image', mimeType: 'image/png', data: 'iVBORw==' }],
    structuredContent: { width: 4 },
  }));
  server.registerTool('crash', {}, () => process.exit(1));
  server.registerTool('whoami', {}, ({ sessionId, _meta }) => {
    const { SHOP_TOKEN: token, SHOP_REGION: region, TEST_MODEL_KEY: modelKey } = process.env;
    const structuredContent = { pid: process.pid, sessionId, token, region, modelKey, meta: _meta };
    return { ...text(JSON.stringify(structuredContent)), structuredContent };
  });
  return server;
}

async function openSession(sessions) {
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => sessions.set(id, transport),
    onsessionclosed: (id) => process.stdout.write(`closed ${id}\n`),
  });
  await shop().connect(transport);
  return transport;
}

const stream = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });
const slowDown = (response) => response.writeHead(429, { 'retry-after': '2' }).end('Slow down');
const noSession = (response) => response.writeHead(400).end('Bad Request: No valid session ID provided');
const refusedSessions = new Set();
let busyUntil = 0;
const FAULTS = {
  hangUp: (response) => response.destroy(),
  reset: (response) => stream(response).write(': working\n\n', () => response.destroy()),
  ended: (response) => stream(response).end(': working\n\n'),
  // An event's id invites the client to resume, which this server then cannot do.
  unresumable: (response) => stream(response).end('id: 1\nretry: 10\ndata: \n\n'),
  busy(response) {
    busyUntil = Date.now() + 2000;
    slowDown(response);
  },
  noSession(response, sessionId) {
    refusedSessions.add(sessionId);
    noSession(response);
  },
  unfitResult(response, _sessionId, { id }) {
    const result = { ...text('Free.'), structuredContent: { price: 'none' } };
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ jsonrpc: '2.0', id, result }));
  },
  // These two are a tool's own failure, in a session that goes on.
  badCheckout: (response) => response.writeHead(400).end('Charged, but the checkout session has expired'),
  noReceipt: (response) => response.writeHead(404).end('Charged, but the receipt was not found'),
};

if (process.argv[2] === 'http') {
  const sessions = new Map();
  /** What the next call of a tool meets, in place of its answer. */
  let nextFault;
  const server = createServer(async (request, response) => {
    if (request.url === '/forget') return response.end(sessions.clear());
    if (request.url.startsWith('/next/')) {
      nextFault = FAULTS[request.url.slice('/next/'.length)];
      return response.end();
    }
    if (request.headers.authorization !== `Bearer ${process.env.SHOP_TOKEN}`) return response.writeHead(401).end();
    if (Date.now() < busyUntil) return slowDown(response);
    const id = request.headers['mcp-session-id'];
    if (refusedSessions.has(id)) return noSession(response);
    const transport = id === undefined ? await openSession(sessions) : sessions.get(id);
    if (!transport) return response.writeHead(404).end();
    const body = request.method === 'POST' ? await json(request) : undefined;
    if (body?.method !== 'tools/call' || !nextFault) return transport.handleRequest(request, response, body);
    nextFault(response, id, body);
    nextFault = undefined;
  });
  server.listen(0, '127.0.0.1', () => process.stdout.write(`http://127.0.0.1:${server.address().port}\n`));
} else {
  await shop().connect(new StdioServerTransport());
}
