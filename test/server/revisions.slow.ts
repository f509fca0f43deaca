/** Progress, cancellation and changed lists in each revision, scripts on stdio, and --tools. */
import { filesLoadedBy } from '../support/loaded-files.js';
import { connectStdio } from '../support/mcp.js';
import { steptrail } from '../support/processes.js';
import { startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import { connectAs, ENVELOPE, INITIALIZE, KINDS, lines, MODERN, modernHttp, modernStdio } from './revision-clients.js';
import { mcpHeaders, send, startServe, type Serve } from './serving.js';

let stack: Stack, serve: Serve;

beforeAll(async () => {
  stack = await startStack();
  stack.flow('idle', { steps: [{ id: 'a', sleep: '1h' }] });
  serve = await startServe(stack);
});

describe.each(KINDS)('a %s client', (kind) => {
  test.concurrent('gets progress, and cancels a wait without touching the run', async () => {
    const { client, call } = await connectAs(kind, stack, serve);
    const executionId = await stack.mcp.start('idle');
    // The SDKs report progress on a call that they have given up as an error.
    const strays: string[] = [];
    client.onerror = ({ message }: Error) => strays.push(message);
    async function waitUntilProgress() {
      const cancel = new AbortController();
      const reported = new Promise((onprogress) => {
        call('workflow_run_wait', { executionId, waitSeconds: 55 }, { onprogress, signal: cancel.signal }).catch(
          () => {},
        );
      });
      expect(await reported).toMatchObject({
        progress: expect.any(Number),
        total: expect.any(Number),
        message: 'Waiting',
      });
      cancel.abort();
    }
    await waitUntilProgress();
    if (kind.endsWith('HTTP')) {
      await until(async () => (await serve.metric('steptrail_open_waits')) === 0, 30_000);
    } else {
      await call('workflow_status', { executionId });
      strays.length = 0;
      // Had the first wait gone on, it would have reported again before this one does.
      await waitUntilProgress();
      expect(strays).toEqual([]);
    }
    expect(await stack.mcp.status(executionId)).toBe('RUNNING');
  });
});

test('a modern client on stdio hears when a flow becomes a tool', async () => {
  let names: string[] = [];
  const onChanged = (_error, tools) => (names = tools.map(({ name }) => name));
  const client = await modernStdio(stack, { listChanged: { tools: { onChanged } } });
  await client.listTools();
  stack.flow('fresh', { on: { tool: true }, steps: [{ id: 'a', set: 1 }] });
  await until(() => names.includes('run_fresh'));
});

test('a script that closes its end gets every answer, even if it discovers and then initializes', async () => {
  const running = steptrail(['mcp', '--dir', stack.dir], { env: stack.env });
  running.child.stdin.end(
    lines(
      { id: 1, method: 'server/discover', params: { _meta: ENVELOPE } },
      { id: 2, method: 'tools/call', params: { name: 'workflow_list', _meta: ENVELOPE } },
      { id: 3, ...INITIALIZE },
    ),
  );
  expect(await running.exited).toBe(0);
  const answers = running.stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(answers.sort((a, b) => a.id - b.id).map(({ result }) => result)).toMatchObject([
    { supportedVersions: [MODERN] },
    { structuredContent: { workflows: expect.any(Array) } },
    { protocolVersion: '2025-06-18' },
  ]);
});

test('a legacy client does not make `mcp` load the modern SDK', async () => {
  const input = lines({ id: 1, ...INITIALIZE }, { id: 2, method: 'tools/list' });
  const { stdout, files } = await filesLoadedBy(['mcp', '--dir', stack.dir], stack.env, input);
  expect(stdout).toContain('workflow_diagnose');
  expect(files.join()).not.toMatch(/@modelcontextprotocol\/(server|client|core)\//);
});

describe('--tools', () => {
  const namesOf = async ({ client }) => (await client.listTools()).tools.map(({ name }) => name);

  test('inspect neither takes nor offers a call of another tool', async () => {
    const mcp = await connectStdio(stack.dir, stack.env, ['--tools', 'inspect']);
    const listed = await mcp.client.listTools();
    expect(listed.tools.filter(({ annotations }) => annotations!.readOnlyHint)).toHaveLength(9);
    expect(mcp.client.getInstructions()).not.toContain('workflow_execute');
    await expect(mcp.raw('workflow_execute', { workflowIdentifier: 'idle' })).rejects.toThrow(
      /leaves out.*the set run/,
    );

    const { executionId } = await stack.mcp.run(stack.flow('broken', { steps: [{ id: 'a', fail: 'No' }] }));
    const { evidence, nextActions } = await mcp.diagnose(executionId);
    expect(nextActions.map(({ tool }) => tool)).toEqual(['workflow_execution_get_step']);
    expect(evidence).toContain("workflow_execution_retry is not offered: this server's --tools leaves it out.");
  });

  test('on serve it narrows MCP, and not the API', async () => {
    stack.flow('own', { on: { tool: true }, steps: [{ id: 'a', set: 1 }] });
    const narrow = await startServe(stack, {}, ['--tools', 'flows, schedules']);
    const client = await modernHttp(narrow);
    expect((await namesOf({ client })).filter((name) => name !== 'run_fresh')).toEqual([
      'workflow_run_wait',
      'workflow_schedule_list',
      'workflow_schedule_manage',
      'run_own',
    ]);
    const reply = await send(`${narrow.base}/api/workflow_list`, { method: 'POST', headers: mcpHeaders(), body: '{}' });
    expect(reply.status).toBe(200);
  });

  test('an unknown set is refused', async () => {
    const { code, stderr } = await stack.cli('mcp', '--tools', 'inspect,schedule');
    expect([code, stderr]).toEqual([2, expect.stringContaining('no set "schedule". Did you mean "schedules"?')]);
  });
});
