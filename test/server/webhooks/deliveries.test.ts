import { rmSync } from 'node:fs';
import { readRequest, withoutSecret } from '../../../dist/server/webhooks/request.js';
import { blocksOf, helpersFor } from '../../support/flows.js';
import { connectHttp } from '../../support/mcp.js';
import { startStack, type Stack } from '../../support/stack.js';
import { until } from '../../support/until.js';
import { send, startServe, type Serve } from '../serving.js';
import { CUSTOM, deliver, ENV, FORM, hook, SECRET, SIGN } from './senders.js';

let stack: Stack, serve: Serve;
const { waitingAt, stop, retry } = helpersFor(() => stack);
const to = (path: string, scheme: string, body: unknown, options?) =>
  deliver(`${serve.base}/hooks/${path}`, scheme, body, options);
const resultOf = async ({ executionId }: any) => (await stack.mcp.finish(executionId)).result;
const STEPS = [{ id: 'nothing', set: 0 }];
const callback = (path: string, name = 'done') =>
  hook('token', { path, signal: { name, executionId: '${{ request.query.run }}' } });

beforeAll(async () => {
  stack = await startStack({ settings: { vars: { BRANCH: 'main' }, history: { maxEvents: 10 } } });
  stack.flow('echo', {
    inputs: { request: {} },
    on: {
      webhook: Object.keys(SIGN).map((path) =>
        hook(CUSTOM[path] ?? path, { path, input: { request: '${{ request }}' } }),
      ),
    },
    steps: STEPS,
    output: '${{ inputs.request }}',
  });
  stack.flow('déploy', {
    inputs: { sha: { type: 'string' } },
    on: {
      webhook: [
        hook('token'),
        hook('github', {
          path: 'by/sha',
          if: 'request.body.ref == vars.BRANCH',
          input: { sha: '${{ request.body.after }}' },
          key: '${{ request.body.key }}',
        }),
        hook('meta', { path: 'whatsapp', verifyToken: '${{ secrets.VERIFY }}' }),
        hook('token', { path: 'unset', secret: '${{ secrets.LATER }}' }),
      ],
    },
    steps: STEPS,
    output: '${{ [inputs.sha, execution.trigger] }}',
  });
  stack.flow('twice', {
    on: { webhook: [callback('twice/done'), callback('twice/any', '${{ request.query.name }}')] },
    steps: ['first', 'second'].map((id) => ({ id, wait: { signal: 'done' } })),
    output: '${{ [steps.first.output, steps.second.output] }}',
  });
  serve = await startServe(stack, {
    ...ENV,
    STEPTRAIL_SECRET_VERIFY: 'meatyhamhock',
    STEPTRAIL_MAX_BODY_BYTES: '2000000',
  });
});

describe('starting', () => {
  test.concurrent.each(Object.keys(SIGN))('%s starts one run, however often an event comes', async (scheme) => {
    const event = { id: 'evt_1', event_id: 'Ev1', text: '${{ secrets.HOOK }}' };
    const status = scheme === 'meta' ? 200 : 202;
    const both = await Promise.all([1, 2].map(() => to(scheme, scheme, event, { id: 'one' })));
    expect(both.map(({ status, reused }) => [status, reused]).sort()).toEqual([
      [status, false],
      [status, true],
    ]);
    const [{ executionId }] = both;
    expect((await resultOf(both[0])).body).toEqual(event);
    // The run has closed, and the sender signs anew.
    expect(await to(scheme, scheme, event, { id: 'one', age: -5 })).toEqual({ status, executionId, reused: true });
    const next = await to(scheme, scheme, { id: 'evt_2', event_id: 'Ev2' }, { id: 'two' });
    expect(next).toMatchObject({ status, reused: false });
  });

  test.concurrent.each(['stripe', 'slack', 'standard', 'token'])(
    '%s refuses a known id with another body',
    async (scheme) => {
      const sent = (n: number) => to(scheme, scheme, { id: 'evt_3', event_id: 'Ev3', n }, { id: 'three' });
      expect((await sent(1)).status).toBe(202);
      expect(await sent(2)).toEqual({
        status: 409,
        message: expect.stringContaining('had this id, with another body'),
      });
    },
  );

  test('events of Shopify or GitLab that share a body or an id each start a run', async () => {
    const isReused = async (scheme: string, n: number, id: string, headers = {}) =>
      (await to(scheme, scheme, { n }, { id, headers })).reused;
    expect(await isReused('shopify', 1, 'a')).toBe(false);
    expect(await isReused('shopify', 1, 'a', { 'x-shopify-webhook-id': 'another' })).toBe(true);
    expect(await isReused('shopify', 1, 'a', { 'x-shopify-topic': 'orders/paid' })).toBe(false);
    expect([await isReused('shopify', 1, 'b'), await isReused('shopify', 2, 'a')]).toEqual([false, false]);
    const older = (n: number) => isReused('gitlab', n, '', { 'x-gitlab-event-uuid': 'shared' });
    expect([await older(1), await older(1), await older(2)]).toEqual([false, true, false]);
  });

  test("Meta's handshake gets its challenge as plain text, and only with the verify token", async () => {
    // The sample request under "Verification Requests" in Meta's documentation of webhooks.
    const sample = 'hub.mode=subscribe&hub.challenge=1158201444&hub.verify_token=meatyhamhock';
    const get = (path: string, query: string) => send(`${serve.base}/hooks/${path}?${query}`);
    expect(await get('whatsapp', sample)).toMatchObject({
      status: 200,
      body: '1158201444',
      headers: { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' },
    });
    const withSecret = sample.replace('meatyhamhock', encodeURIComponent(SECRET));
    const answers = [get('whatsapp', withSecret), get('meta', withSecret), get('meta', ''), get('github', sample)];
    expect((await Promise.all(answers)).map(({ status }) => status)).toEqual([403, 200, 400, 405]);
    expect(serve.running.output).not.toContain('meatyhamhock');
  });

  test.concurrent.each(['gitlab', 'header', 'hmac'])('the header that proves %s is not in history', async (scheme) => {
    const answer = await to(scheme, scheme, {});
    const { text } = await stack.history(answer.executionId);
    expect(text).toContain('idempotency-key');
    expect(text + serve.running.output).not.toMatch(/x-gitlab-token|x-pass|x-digest|whsec_/);
  });

  test("a multipart body from the platform's own encoder reaches the flow", async () => {
    const form = new FormData();
    form.append('subject', 'Café');
    form.append('scan', new Blob([Buffer.from([0xff, 0, 13, 10])], { type: 'image/png' }), 'é.png');
    const encoded = new Response(form);
    const headers = { 'content-type': encoded.headers.get('content-type') };
    const answer = await to('hmac', 'hmac', Buffer.from(await encoded.arrayBuffer()), { headers });
    expect((await resultOf(answer)).body).toEqual({
      subject: 'Café',
      scan: { filename: 'é.png', contentType: 'image/png', size: 4, base64: '/wANCg==' },
    });
  });

  test("Stripe's count of endpoints that have yet to answer is no other body", async () => {
    await to('stripe', 'stripe', { id: 'evt_4', pending_webhooks: 2 });
    expect(await to('stripe', 'stripe', { id: 'evt_4', pending_webhooks: 1 })).toMatchObject({ reused: true });
  });

  test('what GitHub does not sign cannot make a new event of a captured delivery', async () => {
    const body = JSON.stringify({ message: '&payload=%7B%22forged%22%3Atrue%7D&' });
    const first = await to('github', 'github', body, { id: 'a', headers: FORM });
    expect((await resultOf(first)).body).toEqual(JSON.parse(body));
    const replay = { status: 409, message: expect.stringContaining('treated as a replay') };
    expect(await to('github', 'github', body, { id: 'b' })).toEqual(replay);
    expect(await to('github', 'github', body, { id: 'b', headers: { 'idempotency-key': 'b' } })).toEqual(replay);
    expect(await to('github?again', 'github', body, { id: 'a' })).toEqual(replay);
    expect(await to('github', 'github', { zen: 'Keep it simple.', hook_id: 1 })).toEqual({
      status: 200,
      skipped: true,
    });
  });

  test('with no id, each delivery of a token starts a run, whose input is the body', async () => {
    const [first, second] = await Promise.all([1, 2].map(() => to('d%C3%A9ploy', 'token', { sha: 'a' }, { id: '' })));
    expect(first.executionId).not.toBe(second.executionId);
    expect(await resultOf(first)).toEqual(['a', 'webhook']);
  });

  test('`if` skips, and `key` makes one of deliveries that differ but give one input', async () => {
    const push = { ref: 'main', after: 'abc', key: 7 };
    expect(await to('by/sha', 'github', { ...push, ref: 'other' })).toEqual({ status: 200, skipped: true });
    const { executionId, reused } = await to('by/sha', 'github', push);
    expect(reused).toBe(false);
    expect(await to('by/sha', 'github', { ...push, more: 1 })).toEqual({ status: 202, executionId, reused: true });
    expect(await to('by/sha', 'github', { ...push, after: 'def' })).toMatchObject({ status: 409 });
    expect(await stack.mcp.start('déploy', { sha: 'other' }, { idempotencyKey: '7' })).not.toBe(executionId);
  });

  test('Slack gets its challenge, and an empty 200 for a command', async () => {
    const challenge = { type: 'url_verification', challenge: '3eZbrw1a', token: 'old' };
    expect(await to('slack', 'slack', challenge)).toEqual({ status: 200, skipped: true, challenge: '3eZbrw1a' });
    expect(await to('slack', 'slack', 'token=old&text=caf%C3%A9+now', { headers: FORM })).toEqual({ status: 200 });
    const line = await until(() => serve.auditLines().findLast(({ who }) => who === 'webhook:slack').executionId);
    expect((await resultOf({ executionId: line })).body).toEqual({ text: 'café now' });
  });

  test.concurrent.each([
    ['token', '{"id": 12345678901234567891}', {}, { id: '12345678901234567891' }],
    ['token', '\ufeff{\r\n"a": 1}\r\n', {}, { a: 1 }],
    ['token', Buffer.from('\ufeff{"a": "é"}', 'utf16le'), {}, { a: 'é' }],
    ['token', 'a=1&a=2&constructor=100%', FORM, { a: ['1', '2'], constructor: '100%' }],
    ['token', '', {}, null],
    // curl calls any body a form.
    ['token', '42', FORM, 42],
    ['token', '"a=b"', FORM, 'a=b'],
    ['token', '[12345678901234567891.0, 1e999]', {}, ['12345678901234567891', '1e999']],
    ['github', `payload=${encodeURIComponent('{"id": 12345678901234567891}')}`, FORM, { id: '12345678901234567891' }],
  ])('%s reads the body %j', async (scheme, body, headers, read) => {
    expect((await resultOf(await to(scheme, scheme, body, { headers }))).body).toEqual(read);
  });

  test('no credential reaches history or the log', async () => {
    const credentials = ['cookie', 'x-gitlab-token', 'x-auth-key', 'x-functions-key', 'x-amzn-oidc-data', 'x-api_key'];
    const kept = { 'x-event-key': 'repo:push', 'x-author': 'me' };
    const headers = { ...Object.fromEntries(credentials.map((name) => [name, 'crumb'])), 'x-mine': SECRET, ...kept };
    const answer = await to(`token?key=${encodeURIComponent(SECRET)}`, 'token', { again: SECRET }, { headers });
    expect(await resultOf(answer)).toMatchObject({
      body: { again: '[secret:HOOK]' },
      query: { key: '[secret:HOOK]' },
      headers: { 'x-mine': '[secret:HOOK]', ...kept },
    });
    const { text } = await stack.history(answer.executionId);
    for (const secret of [SECRET, 'crumb']) expect(text + serve.running.output).not.toContain(secret);
  });

  test('the secret is masked as a query, a header or a proxy spells it', () => {
    const secret = 'whsec_q+7/Zé0Lk=';
    const headers = {
      'x-original-uri': `/hooks/a?key=${encodeURIComponent(secret)}`,
      'x-mine': Buffer.from(secret).toString('latin1'),
    };
    const body = Buffer.from(JSON.stringify([Buffer.from(secret).toString('base64url'), secret.slice(6)]));
    expect(
      withoutSecret(readRequest({ headers, body }, `key=${secret}`, 'token'), { name: 'HOOK', value: secret }),
    ).toEqual({
      body: ['[secret:HOOK]', '[secret:HOOK]'],
      headers: { 'x-original-uri': '/hooks/a?key=[secret:HOOK]', 'x-mine': '[secret:HOOK]' },
      query: { key: '[secret:HOOK]' },
    });
  });

  test('a foreign Host reaches the hooks, and nothing else', async () => {
    const headers = { host: 'tunnel.example' };
    expect((await to('token', 'token', {}, { headers })).status).toBe(202);
    for (const path of ['/mcp', '/metrics']) expect((await send(serve.base, { path, headers })).status).toBe(403);
    expect((await send(serve.base, { path: '/hooks/../mcp', method: 'POST', headers })).status).toBe(404);
  });
});

describe('refusing', () => {
  const deep = '['.repeat(101) + ']'.repeat(101);
  test.each([
    ['nope', 'token', {}, {}, 404, 'No flow has a hook'],
    ['%ff', 'token', {}, {}, 404, 'No flow has a hook'],
    ['github', 'token', {}, {}, 401, 'X-Hub-Signature-256 header is missing'],
    ['github', 'github', {}, { headers: { 'x-hub-signature-256': 'sha256=00' } }, 401, 'does not match'],
    ['stripe', 'stripe', {}, { age: 400 }, 401, 'stale'],
    ['token', 'token', { a: 'x'.repeat(2_000_000) }, {}, 413, 'STEPTRAIL_MAX_BODY_BYTES'],
    ['token', 'token', { a: 'x'.repeat(1_600_000) }, {}, 413, 'over the limit of 1.5 MB'],
    ['token', 'token', deep, {}, 413, 'nests deeper'],
    ['token', 'token', '<xml a="b"/>', { headers: FORM }, 422, 'The body is not JSON'],
    ['token', 'token', Buffer.from('{"a":"é"}', 'latin1'), {}, 422, 'not UTF-8'],
    ['token', 'token', 'a=caf%E9', { headers: FORM }, 422, 'not UTF-8'],
    ['d%C3%A9ploy', 'token', { sha: 1 }, {}, 422, 'input.sha must be string'],
    ['by/sha', 'github', {}, {}, 422, "The hook's if, `request.body.ref == vars.BRANCH`, failed"],
    ['by/sha', 'github', { ref: 'main', after: 'a' }, {}, 422, "The hook's key, `request.body.key`, failed"],
    ['by/sha', 'github', { ref: 'main', after: 'a', key: null }, {}, 422, "The hook's key must give"],
    ['twice/any?run=a&name=steptrail.retry_now', 'token', {}, {}, 422, 'is reserved'],
    ['twice/any?run=a&name=dne', 'token', {}, {}, 422, 'No step of the flow waits'],
  ])('/hooks/%s from %s, case %#', async (path, scheme, body, options, status, message) => {
    expect(await to(path, scheme, body, options)).toEqual({ status, message: expect.stringContaining(message) });
  });

  test('a refused delivery has not used up its id', async () => {
    expect((await to('d%C3%A9ploy', 'token', {}, { id: 'k' })).status).toBe(422);
    expect(await to('d%C3%A9ploy', 'token', { sha: 'a' }, { id: 'k' })).toMatchObject({ status: 202, reused: false });
    expect(await send(`${serve.base}/hooks/token`)).toMatchObject({ status: 405, headers: { allow: 'POST' } });
  });

  test('the sender is asked to try again while a secret is unset, a file is broken, or two flows have a path', async () => {
    const status = async (path: string) => (await to(path, 'token', { sha: 'a' })).status;
    const unset = await send(`${serve.base}/hooks/unset`, { method: 'POST' });
    expect([unset.status, JSON.parse(unset.body)]).toEqual([
      503,
      { error: { code: 'UNAVAILABLE', message: expect.stringContaining('Its log says why'), retryable: true } },
    ]);
    await serve.running.waitFor(/Set STEPTRAIL_SECRET_LATER/);
    stack.write({ '.env': `STEPTRAIL_SECRET_LATER="${SECRET}"` });
    expect(await status('unset')).toBe(202);

    stack.write({ 'flows/new.yaml': 'name: new\non: { webhook: { path: fresh' });
    expect([await status('fresh'), await status('nope'), await status('token')]).toEqual([503, 404, 202]);
    stack.flow('new', { on: { webhook: hook('token', { path: 'token' }) }, steps: STEPS });
    expect(await status('token')).toBe(503);
    // A flow with no inputs has no use for the body.
    stack.flow('new', { on: { webhook: hook('token', { path: 'fresh' }) }, steps: STEPS });
    expect([await status('fresh'), await status('token')]).toEqual([202, 202]);
    rmSync(`${stack.dir}/flows/new.yaml`);
    expect(await status('fresh')).toBe(404);
  });

  test('a delivery that proved its sender is audited and counted, and any other is only counted', async () => {
    const lines = serve.auditLines().filter(({ who }) => who === 'webhook:stripe');
    expect(lines.map(({ outcome }) => outcome).sort()).toEqual([
      'ALREADY_STARTED',
      'OK',
      'OK',
      'OK',
      'OK',
      'REUSED',
      'REUSED',
      'REUSED',
    ]);
    expect(lines[0]).toMatchObject({ tool: 'webhook', workflowIdentifier: 'echo' });
    expect(await serve.metric('steptrail_webhook_deliveries_total{hook="stripe",outcome="REUSED"}')).toBe(3);
    expect(await serve.metric('steptrail_http_refusals_total{status="401"}')).toBe(3);
  });

  test("Slack's unsigned check of the certificate gets 200, and nothing else passes as one", async () => {
    const unsigned = (path: string, body: string) =>
      to(path, 'token', body, { headers: { ...FORM, authorization: '' } });
    expect(await unsigned('slack', 'ssl_check=1&token=old')).toEqual({ status: 200, skipped: true });
    expect(await unsigned('slack', 'ssl_check=1&command=%2Fdeploy')).toEqual({ status: 200, skipped: true });
    expect(await unsigned('slack', 'ssl_check=0&command=%2Fdeploy')).toMatchObject({ status: 401 });
    expect(await unsigned('github', 'ssl_check=1&token=old')).toMatchObject({ status: 401 });
    expect(await to('slack', 'slack', { text: 'a=b&ssl_check=1&c' })).toMatchObject({ status: 202 });
  });
});

describe('calling back', () => {
  const done = (run: string, body: unknown, id: string) => to(`twice/done?run=${run}`, 'token', body, { id });
  const runOf = async (executionId: string) => (await stack.mcp.call('workflow_status', { executionId })).run_id;

  test.concurrent(
    'a repeated callback signals once: side by side, after continue-as-new, and after the end',
    async () => {
      const executionId = await stack.mcp.start('twice');
      await waitingAt(executionId, 'first');
      const firstRun = await runOf(executionId);
      const both = await Promise.all([1, 2].map(() => done(executionId, { n: 1 }, 'c1')));
      expect(both.map(({ reused }) => reused).sort()).toEqual([false, true]);
      await waitingAt(executionId, 'second');
      expect(await runOf(executionId)).not.toBe(firstRun);

      const again = { status: 202, executionId, reused: true };
      expect(await done(executionId, { n: 1 }, 'c1')).toEqual(again);
      expect((await done(executionId, { n: 9 }, 'c1')).status).toBe(409);
      expect(await done(executionId, { n: 2 }, 'c2')).toEqual({ ...again, reused: false });
      expect(await resultOf({ executionId })).toEqual([{ n: 1 }, { n: 2 }]);
      expect(await done(executionId, { n: 2 }, 'c2')).toEqual(again);
      for (const id of ['c3', 'c3', ''])
        expect(await done(executionId, {}, id)).toEqual({ status: 404, message: expect.stringContaining('closed') });

      const other = await stack.mcp.start('twice');
      expect((await done(other, { n: 1 }, 'c1')).status).toBe(409);
    },
  );

  test.concurrent('a callback that a closed run missed reaches its retry, once', async () => {
    const executionId = await stack.mcp.start('twice');
    await waitingAt(executionId, 'first');
    await stop(executionId, 'terminate');
    expect((await done(executionId, 1, 'late')).status).toBe(404);
    const retried = retry(executionId);
    await until(async () => (await stack.mcp.status(executionId)) === 'RUNNING');
    expect(await done(executionId, 1, 'late')).toMatchObject({ status: 202, reused: false });
    expect(await done(executionId, 1, 'late')).toMatchObject({ status: 202, reused: true });
    await done(executionId, 2, '');
    expect((await retried).result).toEqual([1, 2]);
  });

  test.concurrent("another flow's execution is answered as one that does not exist, and gets nothing", async () => {
    const executionId = await stack.mcp.start(
      stack.flow('bystander', { steps: [{ id: 'a', wait: { signal: 'done' } }] }),
    );
    for (const run of [executionId, 'absent', 'steptrail.receipt/a'])
      expect(await done(run, {}, 'stray')).toEqual({ status: 404, message: `twice has no execution "${run}".` });
    expect((await stack.history(executionId)).json).not.toContain('workflowExecutionSignaled');
    expect(JSON.stringify(await stack.mcp.call('workflow_execution_list'))).not.toContain('steptrail.receipt');
  });

  test('the recipe for an outside job that calls back', async () => {
    const recipe = blocksOf('reference/recipes', 'yaml').find((text) => text.includes('webhook:'))!;
    stack.write({ 'flows/call-back.yaml': recipe, '.env': `STEPTRAIL_SECRET_EXPORTS="${SECRET}"` });
    stack.configure({ vars: { BRANCH: 'main', API: stack.receiver.url } });
    // The job is over before its own start has been answered.
    stack.receiver.on('/exports', async ({ body: { reference } }, id) => {
      const state = id === 1 ? 'done' : 'crashed';
      await to('exports/finished', 'token', { id, reference, state, file: 'a.csv' }, { id: '' });
      return { body: { id } };
    });
    expect((await stack.mcp.run('await-export')).result).toBe('a.csv');
    expect((await stack.mcp.run('await-export')).error.message).toBe('The export ended as crashed.');
  });
});

test('over HTTP too, a flow is a tool as soon as its file says so', async () => {
  const mcp = await connectHttp(serve.url);
  stack.flow('ping', { on: { tool: true }, steps: STEPS, output: 'pong' });
  expect((await mcp.client.listTools()).tools.map(({ name }) => name)).toContain('run_ping');
  expect((await mcp.call('run_ping')).result).toBe('pong');
  expect(await serve.metric('steptrail_tool_calls_total{tool="run_ping",outcome="OK"}')).toBe(1);
  expect(await mcp.refusal('run_ping', { extra: 1 })).toMatch(/^INVALID_INPUT/);
  await expect(mcp.raw('run_twice')).rejects.toThrow('There is no tool "run_twice"');
  const outcomes = () => serve.auditLines().flatMap(({ tool, outcome }) => (tool === 'run_ping' ? outcome : []));
  await until(() => outcomes().length === 2);
  expect(outcomes()).toEqual(['OK', 'INVALID_INPUT']);
});
