import { existsSync } from 'node:fs';
import { LIMITS } from '../../dist/core/limits.js';
import { SHOP, SHOP_SERVER } from '../activities/model/agent-stack.js';
import { launch, steptrail } from '../support/processes.js';
import { startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';

let stack: Stack;
beforeAll(async () => {
  const [url] = await launch(process.execPath, [SHOP_SERVER, 'http'], { env: { SHOP_TOKEN: 'key' } }).waitFor(
    /http:\S+/,
  );
  const remote = { url: `${url}/mcp`, headers: { Authorization: 'Bearer key' } };
  stack = await startStack({
    env: { STEPTRAIL_PAYLOAD_STORE: 'store' },
    settings: { mcpServers: { shop: SHOP, remote } },
  });
  stack.flow('measure', {
    inputs: { text: { type: 'string' } },
    steps: [{ id: 'size', set: 1 }],
    output: '${{ size(inputs.text) }}',
  });
  for (const tool of ['hold', 'release'])
    stack.flow(tool, { steps: [{ id: tool, uses: 'mcp', with: { server: 'shop', tool }, retry: { attempts: 1 } }] });
  stack.flow('dump', {
    inputs: { bytes: { type: 'integer' } },
    steps: [{ id: 'dump', uses: 'mcp', with: { server: 'shop', tool: 'dump', arguments: '${{ inputs }}' } }],
    output: '${{ size(steps.dump.output.content[0].text) }}',
  });
});

describe('a call on stdio', () => {
  test('of 11 MB is taken', async () => {
    expect((await stack.mcp.run('measure', { text: 'x'.repeat(11_000_000) })).result).toBe(11_000_000);
  });

  test.each([
    ['a value', LIMITS.offloadedValueBytes],
    ['a message', LIMITS.mcpMessageBytes],
  ])('over the limit of %s is TOO_LARGE, and the connection stays', async (_, limit) => {
    await expect(stack.mcp.start('measure', { text: 'x'.repeat(limit) })).rejects.toThrow('TOO_LARGE: ');
    expect((await stack.mcp.run('measure', { text: 'abc' })).result).toBe(3);
  });

  test('over the limit is answered also when its id comes first, and by no id in its arguments', async () => {
    const server = steptrail(['mcp', '--dir', stack.dir], { env: stack.env });
    const params = { name: 'workflow_execute', arguments: { input: 'x'.repeat(LIMITS.mcpMessageBytes), id: 9 } };
    const requests = [
      { jsonrpc: '2.0', id: 'a"b', method: 'tools/call', params },
      { jsonrpc: '2.0', id: 2, method: 'ping' },
    ];
    server.child.stdin.end(requests.map((request) => `${JSON.stringify(request)}\n`).join(''));
    await server.exited;
    expect(
      server.stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toMatchObject([
      { id: 'a"b', error: { message: expect.stringMatching(/^TOO_LARGE/) } },
      { id: 2, result: {} },
    ]);
  });
});

describe("a stdio server's result", () => {
  test('of 11 MB is taken', async () => {
    expect((await stack.mcp.run('dump', { bytes: 11_000_000 })).result).toBe(11_000_000);
  });

  test('over the limit of a message is not asked for again, and another call in flight goes on', async () => {
    const held = await stack.mcp.start('hold');
    await until(() => existsSync(`${stack.dir}/holding`));
    const { executionId, error } = await stack.mcp.run('dump', { bytes: LIMITS.mcpMessageBytes });
    expect([error.type, (await stack.mcp.steps(executionId)).length]).toEqual(['TOO_LARGE', 1]);
    await stack.mcp.run('release');
    expect((await stack.mcp.finish(held)).status).toBe('COMPLETED');
  });
});

test("an HTTP server's result over the limit of a message is not read to its end, nor asked for again", async () => {
  const dump = { server: 'remote', tool: 'dump', arguments: { bytes: LIMITS.mcpMessageBytes } };
  const { executionId, error } = await stack.mcp.run(
    stack.flow('remote', { steps: [{ id: 'dump', uses: 'mcp', with: dump }] }),
  );
  expect(error).toMatchObject({ type: 'TOO_LARGE', message: expect.stringContaining('Its answer is over the limit') });
  expect(await stack.mcp.steps(executionId)).toHaveLength(1);
});
