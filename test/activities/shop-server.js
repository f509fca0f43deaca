/** A real MCP server. It serves stdio, or Streamable HTTP with sessions when given `http`. */
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import process from 'node:process';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { z } from 'zod';

const text = (said) => ({ content: [{ type: 'text', text: said }] });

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

if (process.argv[2] === 'http') {
  const sessions = new Map();
  const server = createServer(async (request, response) => {
    if (request.url === '/forget') return response.end(sessions.clear());
    if (request.headers.authorization !== `Bearer ${process.env.SHOP_TOKEN}`) return response.writeHead(401).end();
    const id = request.headers['mcp-session-id'];
    const transport = id === undefined ? await openSession(sessions) : sessions.get(id);
    return transport ? transport.handleRequest(request, response) : response.writeHead(404).end();
  });
  server.listen(0, '127.0.0.1', () => process.stdout.write(`http://127.0.0.1:${server.address().port}\n`));
} else {
  await shop().connect(new StdioServerTransport());
}
