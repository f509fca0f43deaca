// A value reaches its receiver as it was, or its step fails.
import { helpersFor } from '../support/flows.js';
import { post, startStack, type Stack } from '../support/stack.js';

let stack: Stack;
const { bodies } = helpersFor(() => stack);
const action = (value: string) => `
  import { defineAction } from 'steptrail/action';
  export default defineAction({ run: async ({ url }: any) => (await fetch(url), ${value}) });`;
const code = (body: string) => `
  import { defineWorkflow, step } from 'steptrail/workflow';
  export default defineWorkflow({ run: async (url: any) => { ${body} } });`;
const ACCOUNT = { type: 'service_account', material: 'MIIEvQIBADANBgkqhkiG9w0BAQEFAASC' };
const fetchImage = `const { body }: any = await step('a', { uses: 'http', with: { url: url + '/image' } });`;

beforeAll(async () => {
  stack = await startStack({
    env: {
      STEPTRAIL_SECRET_ACCOUNT: JSON.stringify(ACCOUNT),
      STEPTRAIL_SECRET_DB_USER: 'postgres',
      STEPTRAIL_SECRET_LONG: 'k+/'.repeat(2000),
    },
    files: {
      'actions/map.ts': action('{ rows: [new Map([[1, 2]])] }'),
      'actions/nan.ts': action('{ total: 0 / 0 }'),
      'actions/date.ts': action('{ at: new Date(0), gone: undefined }'),
      'flows/code-tests.ts': code(`${fetchImage} return body.image === 'postgres:16';`),
      'flows/code-sends.ts': code(
        `${fetchImage} await step('b', { uses: 'http', with: { url: url + '/unsent', body } });`,
      ),
      'flows/code-recovers.ts': code(
        `return step('a', { uses: 'http', with: { url: url + '/refused' }, recover: { set: (error: any) => error.body === 'postgres may not' } });`,
      ),
      'flows/code-reads.ts': code(`${fetchImage} return [body.port, body];`),
      'flows/code-misses.ts': code(`${fetchImage} return body.roles.postgres ?? 0;`),
      'flows/code-changes.ts': code(`${fetchImage} body.port++; body.added = 1; delete body.roles; return body;`),
      'flows/code-set.ts': code(
        `await step('b', { uses: 'http', with: { url: url + '/unsent', body: new Set([1]) } });`,
      ),
      'flows/code-result.ts': code('return { ids: new Set([1]) };'),
    },
  });
  const models = { default: { provider: 'openai-compatible', baseUrl: stack.receiver.url, model: 'none' } };
  stack.configure({ models, vars: { NONE: null }, http: { allow: ['127.0.0.1'] }, commands: { allow: ['node'] } });
  stack.receiver.on('/refused', () => ({ status: 403, body: 'postgres may not' }));
  stack.receiver.on('/image', () => ({ body: { image: 'postgres:16', port: 5432, roles: { postgres: 1 } } }));
});

const image = post('a', '/image');
const NAMES_THE_SECRET = /secret DB_USER.*`vars`/s;
let flows = 0;
const run = (definition: object, input?: unknown) => stack.mcp.run(stack.flow(`f${++flows}`, definition), input);

test.concurrent.each([
  post('b', '/unsent', {}, '${{ steps.a.output.body.image }}'),
  post('b', '/unsent', {}, '${{ toJSON(steps.a.output.body) }}'),
  { id: 'b', if: "steps.a.output.body.image == 'postgres:16'", set: 1 },
  { id: 'b', if: "'postgres' in steps.a.output.body.roles", set: 1 },
  { id: 'b', set: '${{ steps.a.output.body.roles.?postgres.orValue(0) }}' },
  { id: 'b', set: "${{ steps.a.output.body.image.split(':')[1] }}" },
  { id: 'b', set: "${{ base64('x' + steps.a.output.body.image) }}" },
  { id: 'b', agent: { prompt: '${{ steps.a.output.body.image }}' } },
  { id: 'b', workflow: 'code-reads', with: { image: '${{ steps.a.output.body.image }}' } },
])('a masked value fails %j', async (step) => {
  const { status, error } = await run({ steps: [image, step] });
  expect([status, error.message, bodies('/unsent')]).toEqual(['FAILED', expect.stringMatching(NAMES_THE_SECRET), []]);
});

test.concurrent(
  'the rest of a masked answer is usable, and an alert may quote an error that had a secret',
  async () => {
    stack.receiver.on('/denied', () => ({ status: 403, body: 'postgres may not' }));
    const body = ['${{ steps.a.output.body.port }}', '${{ steps.a.output.body.image != null }}', '[secret]'];
    await run({
      steps: [image, post('b', '/denied', {}, body)],
      onFailure: [post('c', '/alert', {}, '${{ error.message }}')],
    });
    expect([bodies('/denied'), bodies('/alert')]).toEqual([
      [[5432, true, '[secret]']],
      [expect.stringContaining('[secret] may not')],
    ]);
  },
);

test.concurrent.each([
  ['code-tests', NAMES_THE_SECRET],
  ['code-misses', NAMES_THE_SECRET],
  ['code-sends', NAMES_THE_SECRET],
  ['code-recovers', NAMES_THE_SECRET],
  ['code-set', /with\.body is an instance of Set/],
  ['code-result', /result\.ids is an instance of Set/],
])('the TypeScript flow %s fails', async (flow, message) => {
  const { status, error } = await stack.mcp.run(flow, stack.receiver.url);
  expect([status, error.message, bodies('/unsent')]).toEqual(['FAILED', expect.stringMatching(message), []]);
});

test.concurrent('TypeScript reads the rest of a masked answer, and may return the whole', async () => {
  expect((await stack.mcp.run('code-reads', stack.receiver.url)).result).toEqual([
    5432,
    { image: '[secret:DB_USER]:16', port: 5432, roles: { '[secret:DB_USER]': 1 } },
  ]);
});

test.concurrent('what TypeScript changes in a masked answer is kept', async () => {
  const { result } = await stack.mcp.run('code-changes', stack.receiver.url);
  expect(result).toEqual({ image: '[secret:DB_USER]:16', port: 5433, added: 1 });
});

test.concurrent("a masked value in a failed command's output is not sent", async () => {
  const argv = ['node', '-e', "console.log('postgres:16'); process.exitCode = 1"];
  const failing = { id: 'a', uses: 'command', with: { argv }, retry: { attempts: 1 }, continueOnError: true };
  const { error } = await run({ steps: [failing, post('b', '/unsent', {}, '${{ steps.a.error.body.stdout }}')] });
  expect([error?.message, bodies('/unsent')]).toEqual([expect.stringMatching(NAMES_THE_SECRET), []]);
});

test.concurrent.each(["'a' == big", "'0' > big", "big in {'a': 1}"])(
  '`%s` pays for searching a long text for masks',
  async (test) => {
    const set = `\${{ cel.bind(big, range(20000).map(n, '[1],[2]').join(''), range(5000).exists(n, ${test})) }}`;
    expect((await run({ steps: [{ id: 'a', set }] })).error?.message).toContain('more than the limit');
  },
);

test.concurrent.each([
  ['map', { error: { message: expect.stringContaining('output.rows.0 is an instance of Map') } }],
  ['nan', { error: { message: expect.stringContaining('output.total is NaN') } }],
  ['date', { result: { at: '1970-01-01T00:00:00.000Z' } }],
])('the action %s runs once, and its output is exact or fails', async (uses, expected) => {
  const steps = [{ id: 'a', uses, with: { url: `\${{ vars.URL }}/${uses}` } }];
  expect(await run({ steps, output: '${{ steps.a.output }}' })).toMatchObject(expected);
  expect(bodies(`/${uses}`)).toHaveLength(1);
});

test.concurrent('a JSON secret that comes back parsed has its parts masked', async () => {
  stack.receiver.on('/account', () => ({ body: ACCOUNT }));
  const { result } = await run({ steps: [post('a', '/account')], output: '${{ steps.a.output.body }}' });
  expect(result).toEqual({ type: 'service_account', material: '[secret:ACCOUNT]' });
});

test.concurrent('a fetched token reaches its receiver, and no listing of steps', async () => {
  const token = 'tk9f8e7d6c5b4a';
  stack.receiver.on('/token', () => ({ body: { access_token: token, padding: 'x'.repeat(20_000) } }));
  stack.receiver.on('/orders', ({ query }) => ({ status: 401, body: { ...query } }));
  const fetched = '${{ steps.a.output.body.access_token }}';
  const request = {
    url: `\${{ vars.URL }}/orders?access_token=${fetched}`,
    headers: { Authorization: `Bearer ${fetched}` },
  };
  const reply = await run({ steps: [post('a', '/token'), { id: 'b', uses: 'http', with: request }] });
  expect(stack.receiver.callsTo('/orders')[0].headers.authorization).toBe(`Bearer ${token}`);
  const { executionId } = reply;
  const shown = await Promise.all([
    ...['workflow_status', 'workflow_diagnose', 'workflow_execution_get_steps'].map((tool) =>
      stack.mcp.raw(tool, { executionId }),
    ),
    ...[1, 2].map((ordinal) => stack.mcp.raw('workflow_execution_get_step', { executionId, ordinal })),
    stack.cli('show', executionId, '--json'),
  ]);
  expect(JSON.stringify(shown[2])).toContain('[hidden]');
  expect(JSON.stringify([reply, shown])).not.toContain(token);
});

test.concurrent.each(['inputs.id', 'vars.NONE'])(
  'a null %s in a path reaches neither a server nor a file',
  async (id) => {
    const inputs = { id: { default: null } };
    const steps = [
      { id: 'a', uses: 'http', with: { method: 'DELETE', url: `\${{ vars.URL }}/holds/\${{ ${id} }}` } },
      { id: 'b', uses: 'file.write', with: { path: `holds/\${{ ${id} }}/note`, content: 'x' } },
    ].map((step) => ({ ...step, continueOnError: true }));
    const { result } = await run({ inputs, steps, output: '${{ [steps.a.error.message, steps.b.error.message] }}' });
    expect([result, bodies('/holds/')]).toEqual([Array(2).fill(expect.stringContaining('null or empty')), []]);
  },
);

test.concurrent.each([
  ["${{ vars.URL + '/users/' + inputs.id + '/orders' }}", '7', '/users/7/orders'],
  ['${{ vars.URL }}/users/u${{ inputs.id }}', '1/../../admin', '/users/u1%2F..%2F..%2Fadmin'],
])('%s with %s reaches %s', async (url, id, path) => {
  await run({ inputs: { id: { type: 'string' } }, steps: [{ id: 'a', uses: 'http', with: { url } }] }, { id });
  expect([stack.receiver.callsTo(path).length, bodies('/admin')]).toEqual([1, []]);
});

test('`matches` gets through 40,000 names, and slow expressions of many items share no workflow task', async () => {
  const count = "size(range(40000).filter(n, ('user' + string(n)).matches('^user[0-9]*7$')))";
  const steps = [
    { id: 'each', forEach: '${{ range(8) }}', concurrency: 8, steps: [{ id: 'n', set: `\${{ ${count} }}` }] },
  ];
  const { executionId, result } = await run({ steps, output: '${{ steps.each.output }}' });
  expect(result).toEqual(Array(8).fill(4000));
  expect((await stack.history(executionId)).json).toContain('EVENT_TYPE_TIMER_FIRED');
});

test('a retry goes on with an error as it was, and not as it is shown', async () => {
  stack.receiver.on('/expired', () => ({ status: 401, body: { token: 'abc123xyz' } }));
  stack.receiver.on('/report', () => ({ status: 404 }));
  const group = { id: 'g', steps: [post('a', '/expired')], continueOnError: true };
  const { executionId } = await run({ steps: [group, post('b', '/report', {}, '${{ steps.a.error.message }}')] });
  await stack.mcp.call('workflow_execution_retry', { executionId });
  await stack.mcp.finish(executionId);
  expect(bodies('/report')).toEqual(Array(2).fill(expect.stringContaining('abc123xyz')));
});
