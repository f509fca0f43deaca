import { chmodSync, cpSync, existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Connection } from '@temporalio/client';
import { isAlive, markOf } from '../../platform/processes.js';
import { onCleanup } from '../support/cleanup.js';
import { startDev, stateOf } from '../support/dev.js';
import { connectHttp, connectStdio } from '../support/mcp.js';
import { cli, freePort, ROOT, steptrail } from '../support/processes.js';
import { makeProject, writeFiles } from '../support/project.js';
import { gate, startReceiver } from '../support/receiver.js';
import { post, QUICK_HEARTBEATS } from '../support/stack.js';
import { until } from '../support/until.js';

function project(files = {}) {
  const dir = makeProject(files);
  onCleanup(() => cli(['dev', '--stop', '--dir', dir]));
  return dir;
}

test.concurrent(
  'after kill -9 of dev and its Temporal, tools say UNAVAILABLE, and a restart finishes the run without repeating a step',
  async () => {
    const receiver = await startReceiver();
    receiver.on('/b', (_, count) => (count === 1 ? gate().opened : undefined));
    const dir = project({
      'steptrail.yaml': { vars: { URL: receiver.url }, worker: QUICK_HEARTBEATS },
      'flows/abc.yaml': { name: 'abc', steps: ['a', 'b', 'c'].map((id) => post(id, `/${id}`)), output: 'done' },
    });
    const port = await freePort();
    const first = await startDev(dir, port);
    const mcp = await connectStdio(dir, { TEMPORAL_ADDRESS: first.state.ready.address });
    const executionId = await mcp.start('abc');
    await until(() => receiver.callsTo('/b').length === 1);

    process.kill(first.state.temporal.pid, 'SIGKILL');
    await first.kill();
    // The client's own limit is the ten seconds that are promised.
    const down: any = await mcp.client.callTool({ name: 'workflow_status', arguments: { executionId } }, undefined, {
      timeout: 10_000,
    });
    expect(down).toMatchObject({
      isError: true,
      content: [{ text: expect.stringMatching(/^UNAVAILABLE: Temporal at 127.0.0.1:\d+ /) }],
    });

    const second = await startDev(dir, port);
    expect(second.stderr).toContain('stale lock');
    expect(await mcp.finish(executionId)).toMatchObject({ status: 'COMPLETED', result: 'done' });
    expect(receiver.calls.map(({ path }) => path)).toEqual(['/a', '/b', '/b', '/c']);
    expect(receiver.calls[1].key).toBe(receiver.calls[2].key);

    // A Temporal that outlives its dev still holds the database, so the next dev must end it.
    await second.kill();
    expect(isAlive(second.state.temporal)).toBe(true);
    const third = await startDev(dir);
    expect(isAlive(second.state.temporal)).toBe(false);
    expect(await (await connectHttp(third.state.ready.mcpUrl)).status(executionId)).toBe('COMPLETED');

    expect(await third.kill('SIGINT')).toBe(0);
    expect(isAlive(third.state.temporal)).toBe(false);
    expect(existsSync(join(dir, '.steptrail/dev.json'))).toBe(false);
  },
  240_000,
);

test.concurrent(
  'run starts dev in the background, where the example shows a failed attempt and all four substep kinds',
  async () => {
    const dir = project();
    for (const part of ['flows/first-trail.yaml', 'programs', 'steptrail.yaml'])
      cpSync(join(ROOT, 'examples', part), join(dir, part), { recursive: true });
    const { code, stdout } = await cli(['run', 'first-trail', '--dir', dir]);
    expect(stdout).toMatch(
      /✗ Take a reading.*FAILED[^]*recovery[^]*tool[^]*verification[^]*write[^]*Result: "It is [\d.]+ °C."/,
    );
    expect(code).toBe(0);
    expect(JSON.parse(readFileSync(join(dir, 'data/reading.json'), 'utf8'))).toEqual({ celsius: expect.any(Number) });

    const state = stateOf(dir);
    expect((await fetch(/Web UI: (\S+)/.exec(stdout)![1])).status).toBe(200);
    expect(statSync(join(dir, '.steptrail')).mode & 0o777).toBe(0o700);
    const connection = Connection.lazy({ address: state.ready.address });
    const { config } = await connection.workflowService.describeNamespace({ namespace: 'default' });
    await connection.close();
    expect(Number(config!.workflowExecutionRetentionTtl!.seconds)).toBe(90 * 86_400);

    expect(await cli(['dev', '--dir', dir])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`already running for this project (process ${state.dev.pid}`),
    });
    expect(await cli(['dev', '--stop', '--dir', dir])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Stopped'),
    });
    expect([state.dev, state.temporal].map(isAlive)).toEqual([false, false]);
    expect(await cli(['list', '--dir', dir])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^UNAVAILABLE: .*steptrail dev/),
    });

    const mcp = await connectStdio(dir);
    expect((await until(() => mcp.call('workflow_execution_list'))).executions).toMatchObject([
      { workflowName: 'first-trail', status: 'COMPLETED' },
    ]);
  },
  240_000,
);

test.concurrent(
  'dev runs the rest of a project that has broken TypeScript, and a run that needs it is told why',
  async () => {
    const using = (name: string) => ({
      name,
      steps: [{ id: 'a', uses: name, with: { n: 7 }, retry: { attempts: 1 } }],
      output: '${{ steps.a.output }}',
    });
    const dir = project({
      'actions/echo.ts':
        "import { defineAction } from 'steptrail/action'; export default defineAction({ run: (input) => input });",
      'actions/broken.ts': "export { default } from './gone.js';",
      'flows/echo.yaml': using('echo'),
      'flows/broken.yaml': using('broken'),
      'flows/fine.ts': "export default async () => 'fine';",
      'flows/reads.ts': "import { readFileSync } from 'fs'; export default async () => readFileSync('a', 'utf8');",
    });
    const dev = await startDev(dir);
    expect(dev.stderr).toMatch(/actions\/broken.ts[^]*flows\/reads.ts/);
    const mcp = await connectHttp(dev.state.ready.mcpUrl);
    const [echo, fine, broken, reads] = await Promise.all(
      ['echo', 'fine', 'broken', 'reads'].map((name) => mcp.run(name)),
    );
    expect([echo.result, fine.result]).toEqual([{ n: 7 }, 'fine']);
    expect(broken.error.message).toMatch(/actions\/broken.ts was broken[^]*gone.js/);
    expect(reads.error.message).toMatch(/flows\/reads.ts was broken[^]*'fs'/);

    expect(await cli(['worker', '--dir', dir])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('actions/broken.ts:1:1'),
    });
  },
  240_000,
);

test.concurrent('a taken port is named, and nothing is left behind', async () => {
  const dir = project();
  const { port } = new URL((await startReceiver()).url);
  expect(await cli(['dev', '--dir', dir, '--port', '0', '--temporal-port', port])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`Port ${port} is taken. Stop what uses it, or choose another with --temporal-port`),
  });
  expect(existsSync(join(dir, '.steptrail/dev.json'))).toBe(false);
});

test.concurrent('the MCP port is held from the start, so nothing else takes it meanwhile', async () => {
  const port = String(await freePort());
  const { stderr } = await cli(['dev', '--dir', project(), '--port', port, '--temporal-port', port]);
  expect(stderr).toContain(`Port ${port} is taken. Stop what uses it, or choose another with --temporal-port`);
});

test.concurrent('a stale lock whose process id has gone to another program does not end that program', async () => {
  const bystander = steptrail(['mcp', '--dir', makeProject()]);
  const stale = { pid: bystander.child.pid, started: 'long ago' };
  const dir = project({ '.steptrail/dev.json': { format: 1, dev: stale, temporal: stale } });
  const mark = markOf(bystander.child.pid!);
  expect((await cli(['dev', '--stop', '--dir', dir])).stdout).toContain('not running');
  expect(isAlive(mark)).toBe(true);
  expect(existsSync(join(dir, '.steptrail/dev.json'))).toBe(false);
});

describe('finding the Temporal binary', () => {
  /** A program that says which one it is, and fails. */
  const saying = (name: string) => `#!/bin/sh\necho "this is ${name}" >&2\nexit 3\n`;
  const installer = `#!/bin/sh\nwhile [ "$1" != --prefix ]; do shift; done\n/bin/mkdir -p "$2/bin"\n/bin/cp "\${0%/*}/package" "$2/bin/temporal"\n`;
  const programs = {
    chosen: saying('the chosen one'),
    'path/temporal': saying('the one on PATH'),
    'cache/temporal': saying('the cached one'),
    'conda/mamba': installer,
    'conda/package': saying('the installed one'),
  };

  test.concurrent.each([
    ['the chosen one', 'chosen', 'path', 'cache'],
    ['the one on PATH', undefined, 'path', 'cache'],
    ['the cached one', undefined, 'conda', 'cache'],
    ['the installed one', undefined, 'conda', 'empty'],
  ])('takes %s before those that come later', async (name, chosen, path, cache) => {
    const dir = makeProject();
    writeFiles(dir, programs);
    for (const file of Object.keys(programs)) chmodSync(join(dir, file), 0o755);
    const env = {
      STEPTRAIL_TEMPORAL_CLI: chosen && join(dir, chosen),
      PATH: join(dir, path),
      STEPTRAIL_CACHE_DIR: join(dir, cache),
    };
    expect(
      await cli(['dev', '--dir', dir, '--port', '0', '--ui-port', '0', '--temporal-port', '0'], { env }),
    ).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(new RegExp(`Temporal stopped \\(exit code 3\\)[^]*this is ${name}`)),
    });
  });

  test.concurrent('a STEPTRAIL_TEMPORAL_CLI that is no program is named', async () => {
    expect(
      await cli(['dev', '--dir', makeProject()], { env: { STEPTRAIL_TEMPORAL_CLI: '/no/such/temporal' } }),
    ).toMatchObject({ code: 2, stderr: expect.stringContaining('/no/such/temporal') });
  });
});
