import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { filesLoadedBy } from '../support/loaded-files.js';
import { connectStdio } from '../support/mcp.js';
import { cli, ROOT, steptrail } from '../support/processes.js';
import { makeProject } from '../support/project.js';
import { gate } from '../support/receiver.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack();
  stack.flow('greet', {
    inputs: { name: { type: 'string' } },
    steps: [
      { id: 'nap', name: 'Take a nap', sleep: '300ms' },
      { id: 'word', set: 'Hi ${{ inputs.name }}' },
    ],
    output: '${{ steps.word.output }}',
  });
  stack.flow('refuse', { inputs: { why: { type: 'string' } }, steps: [{ id: 'no', fail: '${{ inputs.why }}' }] });
  stack.flow('ask', { steps: [{ id: 'ok', approval: { message: 'Ship it?' } }] });
});

const ESCAPE = '\u001b';

test.concurrent('run prints the tree and the result, and show draws bars, both plain when piped', async () => {
  const ran = await stack.cli('run', 'greet', '--input', '{"name":"Zoë"}', '--id', 'greet-1');
  expect(ran.code).toBe(0);
  expect(ran.stdout).toMatch(
    /1 ✓ Take a nap .*COMPLETED\n +2 ✓ word .*COMPLETED\ngreet \[greet-1\] — COMPLETED in .*\nResult: "Hi Zoë"\nWeb UI: http/,
  );
  const shown = await stack.cli('show', 'greet-1');
  expect(shown.stdout).toMatch(/Take a nap .*█.*COMPLETED/);
  expect(ran.stdout + shown.stdout).not.toContain(ESCAPE);
  expect(JSON.parse((await stack.cli('show', 'greet-1', '--json')).stdout)).toEqual(
    await stack.mcp.call('workflow_execution_get_steps', { executionId: 'greet-1' }),
  );
});

test.concurrent('a failed run exits with 1, and its text cannot drive the terminal', async () => {
  const { code, stdout } = await stack.cli('run', 'refuse', '--input', JSON.stringify({ why: `${ESCAPE}[2Jwiped` }));
  expect(code).toBe(1);
  expect(stdout).toContain('STEP_FAILED: Step 1 "no" failed: "\\u001b[2Jwiped"');
  expect(stdout).toMatch(/Next: steptrail retry refuse-\w+ --run-id [\w-]+ --dir '/);
  expect(stdout).not.toContain(ESCAPE);
});

test.concurrent('piped output holds a step back until its undo has ended', async () => {
  const undoing = gate();
  stack.receiver.on('/release', () => undoing.opened);
  const { uses, with: input } = post('release', '/release');
  const steps = [
    { id: 'first', set: 1 },
    post('hold', '/hold', { undo: { uses, with: input } }),
    { id: 'no', fail: '"a.txt" is missing' },
  ];
  const id = await stack.mcp.start(stack.flow('undoes', { steps }));
  await until(() => stack.receiver.callsTo('/release').length === 1);
  const running = steptrail(['wait', id, '--dir', stack.dir], { env: stack.env });
  await running.waitFor(/1 ✓ first/);
  undoing.open();
  expect(await running.exited).toBe(1);
  expect(running.stdout).toMatch(/2 ✓ hold .*COMPLETED {2}undone\n.*\n.*✓ recovery +undo: http/);
  expect(running.stdout).toContain('Step 3 "no" failed: “"a.txt" is missing”.');
});

test.concurrent.each([
  ['required', { type: 'string' }, 'Add their --values for cover.'],
  ['optional', { type: 'string', default: 'nobody' }, 'Add what they correct as --values.'],
])('the offer to approve says how to give a field that is %s', async (name, cover, advice) => {
  const steps = [{ id: 'ok', approval: { message: 'Away?', fields: { cover } } }];
  const id = await stack.mcp.start(stack.flow(name, { steps }));
  await until(async () => (await stack.mcp.diagnose(id)).code === 'WAITING_FOR_INPUT');
  expect((await stack.cli('diagnose', id)).stdout).toContain(`This approves, unless you add --reject. ${advice}`);
});

test.concurrent.each([
  [['run', 'greet'], 2, /INVALID_INPUT: input must have required property 'name'/],
  [['run', 'greet', '--id', ''], 2, /executionId is empty/],
  [['run', 'greet', '--input', '{name}'], 2, /--input is not JSON/],
  [['list', '--limit', 'many'], 2, /whole number/],
  [['frobnicate'], 2, /unknown command/],
  [['show', 'nothing'], 1, /NOT_FOUND/],
])('%j exits with %i', async (args, code, message) => {
  expect(await stack.cli(...args)).toEqual({ code, stdout: '', stderr: expect.stringMatching(message) });
});

test.concurrent('Ctrl-C detaches from a run, which list then finds and stop ends', async () => {
  const running = steptrail(['run', 'ask', '--id', 'ask-1', '--dir', stack.dir], { env: stack.env });
  await running.waitFor(/Ship it\?[^]*steptrail approve ask-1 ok/);
  expect(await running.kill('SIGINT')).toBe(0);
  expect(running.stderr).toContain('Detached');

  await until(async () =>
    (await stack.cli('list', '--status', 'waiting_for_input', '--search', 'ask-')).stdout.includes(
      'ask [ask-1] — RUNNING',
    ),
  );
  expect((await stack.cli('stop', 'ask-1', '--terminate')).stdout).toBe('[ask-1] — TERMINATED.\n');
});

test.concurrent('init writes a valid project, and a second init keeps what was edited', async () => {
  const dir = makeProject({ '.gitignore': 'notes.txt', 'flows/hello.yaml': 'name: mine\nsteps: [{id: a, set: 1}]\n' });
  const { stdout } = await cli(['init', '--dir', dir]);
  expect(stdout).toContain('kept   flows/hello.yaml');
  expect(JSON.parse(stdout.slice(stdout.indexOf('{'))).mcpServers.steptrail.args.slice(1)).toEqual([
    'mcp',
    '--dir',
    dir,
  ]);
  expect(readFileSync(join(dir, 'flows/hello.yaml'), 'utf8')).toContain('name: mine');
  expect(existsSync(join(dir, 'flow.schema.json'))).toBe(true);
  await cli(['init', '--dir', dir]);
  expect(readFileSync(join(dir, '.gitignore'), 'utf8')).toBe('notes.txt\n.steptrail/\n.env\n.env.*\n');
  expect(readFileSync(join(dir, '.dockerignore'), 'utf8')).toBe('.steptrail/\n.env\n.env.*\n');
  expect(await cli(['validate', '--dir', dir])).toMatchObject({
    code: 0,
    stdout: '2 flow(s) in flows/, and no problems.\n',
  });
});

// Last, since it takes the worker away.
describe('with the worker killed', () => {
  test('the tree is the same, a lost attempt is noticed, and attempts: 1 is not called again', async () => {
    const { mcp, receiver } = stack;
    receiver.on('/charge', () => gate().opened);
    const steps = [post('first', '/first', { verify: [{ that: 'output.status == 200' }] }), { id: 'two', set: 2 }];
    const closed = (await mcp.run(stack.flow('closed', { steps }))).executionId;
    const open = await mcp.start(stack.flow('open', { steps: [...steps, { id: 'nap', sleep: '1h' }] }));
    const once = await mcp.start(
      stack.flow('once', { steps: [post('charge', '/charge', { retry: { attempts: 1 }, heartbeatTimeout: '10s' })] }),
    );
    await until(
      async () => receiver.callsTo('/charge').length === 1 && (await mcp.steps(open))[2]?.status === 'WAITING',
    );
    const before = await Promise.all([closed, open].map((id) => mcp.steps(id)));
    expect(before.map(({ length }) => length)).toEqual([2, 3]);

    await stack.worker.kill();
    const fresh = await connectStdio(stack.dir, stack.env);
    expect(await Promise.all([closed, open].map((id) => fresh.steps(id)))).toEqual(before);
    await until(async () => (await fresh.diagnose(once)).code === 'WORKER_LOST');

    await stack.startWorker();
    expect(await mcp.finish(once)).toMatchObject({
      status: 'FAILED',
      error: { type: 'TIMEOUT', message: expect.stringContaining('may have had its effect') },
    });
    expect(receiver.callsTo('/charge')).toHaveLength(1);
  });
});

describe('what a command loads', () => {
  const outsideTheBundle = (files: string[]) => files.filter((file) => !file.startsWith('dist/bundle/'));
  const holds = (files: string[], code: string) =>
    files.some((file) => readFileSync(join(ROOT, file), 'utf8').includes(code));
  const TEMPORAL_CLIENT = 'startUpdateWithStart';

  test.concurrent("diagnose needs only the bundle, with a codec too, and not the expressions' libraries", async () => {
    const executionId = await stack.mcp.start('ask');
    const env = { ...stack.env, STEPTRAIL_ENCRYPTION_KEYS: `one:${Buffer.alloc(32, 1).toString('base64')}` };
    const { files } = await filesLoadedBy(['diagnose', executionId, '--dir', stack.dir], env);
    expect(outsideTheBundle(files)).toEqual(['dist/cli/main.js']);
    expect(holds(files, TEMPORAL_CLIENT)).toBe(true);
    expect(holds(files, 'RE2JSSyntaxException')).toBe(false);
  });

  test.concurrent("mcp starts from the bundle, without Temporal's client", async () => {
    const { files } = await filesLoadedBy(['mcp', '--dir', stack.dir], stack.env);
    expect(outsideTheBundle(files)).toEqual(['dist/cli/main.js']);
    expect(holds(files, TEMPORAL_CLIENT)).toBe(false);
  });
});
