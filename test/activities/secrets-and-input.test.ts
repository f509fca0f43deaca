import { cli } from '../support/processes.js';
import { makeProject } from '../support/project.js';
import { post, startStack, temporal, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import { act } from '../workflows/language/support.js';

// Long enough for base64 to wrap it. The marker survives every escaping, so one search finds them all.
const MARKER = 'Zq81xKp0Vw';
const SECRET = `${MARKER} +/&="é${'0123456789'.repeat(6)}`;
const HOOK_TOKEN = 'hookTokenR7x2';
const base64 = (text: string) => Buffer.from(text).toString('base64');
/** The marker in base64, at each of its three alignments. */
const TRACES = [MARKER, HOOK_TOKEN, ...['', 'a', 'ab'].map((before) => base64(before + MARKER).slice(4, 12))];
let stack: Stack;

beforeAll(async () => {
  stack = await startStack({
    settings: { commands: { allow: [process.execPath] } },
    env: { STEPTRAIL_SECRET_TOKEN: SECRET },
    files: { 'flows/broken.yaml': 'name: broken\nsteps:\n  - { id: a, slep: 1s }' },
  });
  stack.write({ '.env': `STEPTRAIL_SECRET_HOOK=${stack.receiver.url}/${HOOK_TOKEN}?v=1\nSTEPTRAIL_SECRET_PIN=4711` });
});

test('a secret reaches its server, and neither history, replies nor logs, however it is echoed', async () => {
  const echoes = (secret: string) => ({
    plain: secret,
    [secret]: 'as a key',
    url: encodeURIComponent(secret),
    form: new URLSearchParams({ secret }).toString(),
    json: JSON.stringify({ secret }),
    base64: ['', 'u:', 'user:x:'].map((before) => base64(before + secret)),
    wrapped: base64(secret).replace(/.{76}/g, '$&\n'),
  });
  stack.receiver.on('/echo', ({ body }) => ({
    headers: { 'x-echo': encodeURIComponent(body.secret) },
    body: echoes(body.secret),
  }));
  stack.receiver.on('/refuse', ({ query }) => ({ status: 401, body: `${'.'.repeat(185)}${query.key}` }));
  stack.receiver.on(`/${HOOK_TOKEN}`, () => ({ status: 404 }));
  const secret = '${{ secrets.TOKEN }}';
  const argv = [process.execPath, '-e', 'console.error(process.env.KEY); process.exit(1)'];
  const reply = await stack.mcp.run(
    stack.flow('leaky', {
      steps: [
        post('echo', '/echo', {}, { secret }),
        { id: 'hook', uses: 'http', with: { url: '${{ secrets.HOOK }}' }, continueOnError: true },
        {
          id: 'program',
          uses: 'command',
          with: { argv, env: { KEY: secret } },
          retry: { attempts: 1 },
          continueOnError: true,
        },
        { id: 'save', uses: 'file.write', with: { path: 'key', content: `key=${secret}` } },
        { id: 'load', uses: 'file.read', with: { path: 'key', encoding: 'base64' } },
        { id: 'refuse', uses: 'http', with: { url: '${{ vars.URL }}/refuse', query: { key: secret } } },
      ],
    }),
  );
  const { executionId } = reply;
  expect(reply).toMatchObject({ status: 'FAILED', error: { message: expect.stringContaining('...[secret]') } });
  expect([stack.receiver.callsTo('/echo')[0].body.secret, stack.receiver.callsTo('/refuse')[0].query.key]).toEqual([
    SECRET,
    SECRET,
  ]);
  expect(stack.receiver.callsTo(`/${HOOK_TOKEN}`)).toHaveLength(1);

  const steps = await stack.mcp.steps(executionId);
  const replies = await Promise.all([
    ...['workflow_status', 'workflow_diagnose', 'workflow_execution_get_steps'].map((tool) =>
      stack.mcp.raw(tool, { executionId }),
    ),
    ...steps.map(({ id }) => stack.mcp.call('workflow_execution_get_step', { executionId, stepId: id })),
  ]);
  const places = {
    history: (await stack.history(executionId)).text,
    replies: JSON.stringify([reply, replies]),
    logs: stack.worker.output + stack.mcp.log,
  };
  for (const echo of ['"plain":"[secret:TOKEN]"', '"url":"[secret:TOKEN]"', '"wrapped":"[secret:TOKEN]']) {
    expect(places.history).toContain(echo);
    expect(places.replies).toContain(echo);
  }
  for (const [place, text] of Object.entries(places))
    expect([place, TRACES.filter((trace) => text.includes(trace))]).toEqual([place, []]);
});

test.concurrent('an input that spells a secret reference stays text, even beside a real one', async () => {
  const spelled = ['${{ secrets.TOKEN }}', '[secret TOKEN]', { from: 'secret', name: 'TOKEN' }];
  const body = { all: '${{ inputs.x }}', mixed: '${{ inputs.x[0] }}${{ inputs.x[1] }}${{ secrets.PIN }}' };
  await act(stack, 'http', { url: '${{ vars.URL }}/spelled', body }, spelled);
  expect(stack.receiver.callsTo('/spelled')[0].body).toEqual({
    all: spelled,
    mixed: '${{ secrets.TOKEN }}[secret TOKEN]4711',
  });
});

test.concurrent('a short secret is scrubbed only from the calls that use it', async () => {
  stack.receiver.on('/pin', () => ({ body: { pin: 4711 } }));
  const results = await Promise.all(
    ['${{ secrets.PIN }}', 'none'].map((body) => act(stack, 'http', { url: '${{ vars.URL }}/pin', body })),
  );
  expect(results.map(({ output }) => output.body.pin)).toEqual(['[secret:PIN]', 4711]);
});

test.concurrent('a missing secret names its variable, and nothing is sent', async () => {
  const { error, attempts } = await act(stack, 'http', { url: '${{ vars.URL }}/unsent', body: '${{ secrets.NONE }}' });
  expect([error.message, attempts, stack.receiver.callsTo('/unsent')]).toEqual([
    expect.stringContaining('Set STEPTRAIL_SECRET_NONE'),
    1,
    [],
  ]);
});

test.concurrent('a broken file is listed with its place, and hides no other', async () => {
  stack.flow('sound', {
    inputs: { n: { type: 'integer', default: 1 } },
    steps: [{ id: 'a', set: 1 }],
    output: '${{ inputs.n }}',
  });
  const { workflows, invalid } = await stack.mcp.call('workflow_list');
  const problem = { line: 3, column: 14, message: 'Unknown key "slep". Did you mean "sleep"?' };
  expect(invalid).toEqual([{ file: 'flows/broken.yaml', problems: [problem] }]);
  expect(workflows.find(({ name }) => name === 'sound').inputSchema.properties.n.type).toBe('integer');
  expect((await stack.mcp.run('sound')).result).toBe(1);
  expect(await stack.mcp.refusal('workflow_execute', { workflowIdentifier: 'broken' })).toContain(
    'flows/broken.yaml:3:14',
  );
  const definition = 'name: draft\nsteps:\n  - { id: a, slep: 1s }';
  expect(await stack.mcp.call('workflow_validate', { definition })).toMatchObject({
    valid: false,
    problems: [problem],
  });
  expect((await stack.mcp.call('workflow_validate', { definition: definition.replace('slep', 'sleep') })).valid).toBe(
    true,
  );
});

test.concurrent('input that misses its schema is refused before any run starts', async () => {
  const inputs = { day: { type: 'string', format: 'date' }, note: { type: 'string', default: null } };
  const workflowIdentifier = stack.flow('strict', { inputs, steps: [{ id: 'a', set: 1 }], output: '${{ inputs }}' });
  for (const [input, cause] of [
    [{}, "required property 'day'"],
    [{ day: '31/01/2026' }, 'input.day must match format "date"'],
    [{ day: '2026-01-31', nite: 1 }, 'unknown key "nite"'],
  ] as const)
    expect(await stack.mcp.refusal('workflow_execute', { workflowIdentifier, input })).toContain(cause);
  const { executionId, result } = await stack.mcp.run('strict', { day: '2026-01-31' });
  expect(result).toEqual({ day: '2026-01-31', note: null });
  const listed = await until(async () => {
    const text = await temporal(
      stack.namespace,
      'workflow',
      'list',
      '--query',
      "WorkflowType='strict'",
      '--output',
      'json',
    );
    return text.includes(executionId) && JSON.parse(text);
  });
  expect(listed).toHaveLength(1);
});

test.concurrent(
  "expressions work in the workflow's sandbox, and one over budget fails its step with its line",
  async () => {
    stack.write({
      'flows/sandbox.yaml': `
      name: sandbox
      steps:
        - id: constructor
          set: \${{ [timestamp(0).getHours('Asia/Tokyo'), base64('é'), string(bytes('é')), 'a'.matches('^a'), fromJSON('{"__proto__":1}').__proto__] }}
        - id: toString
          continueOnError: true
          set: \${{ range(1e9) }}
      output: \${{ [steps.constructor.output, steps.toString.error] }}`,
    });
    const [values, error] = (await stack.mcp.run('sandbox')).result;
    expect(values).toEqual([9, 'w6k=', 'é', true, 1]);
    expect(error).toMatchObject({
      type: 'EXPRESSION',
      message: expect.stringContaining('`range(1e9)` on line 7 failed'),
    });
  },
);

test.concurrent('validation warns of a literal that YAML respells, in vars and in a flow, and passes', async () => {
  const definition = 'name: draft\nsteps:\n  - { id: a, set: 1.0 }';
  const dir = makeProject({ 'steptrail.yaml': 'vars: { v: 3.10, n: 3 }', 'flows/draft.yaml': definition });
  const { code, stdout } = await cli(['validate', '--dir', dir]);
  expect([code, ...stdout.trim().split('\n')]).toEqual([
    0,
    '1 flow(s) in flows/, and no problems.',
    expect.stringMatching(/^steptrail.yaml:1:12: Warning: YAML reads 3.10 as 3.1\. .* put it in quotes/),
    expect.stringMatching(/^flows\/draft.yaml:3:19: Warning: YAML reads 1.0 as 1\./),
  ]);
  const { structuredContent, content } = await stack.mcp.raw('workflow_validate', { definition });
  expect(structuredContent).toMatchObject({ valid: true, warnings: [{ line: 3, column: 19 }] });
  expect(content[0].text).toContain('Warning: definition:3:19: YAML reads 1.0 as 1.');
});
