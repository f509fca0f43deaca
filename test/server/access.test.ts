import { randomUUID } from 'node:crypto';
import { readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { discoverOAuthProtectedResourceMetadata } from '@modelcontextprotocol/sdk/client/auth.js';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { connectHttp, connectStdio } from '../support/mcp.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import { callBody, mcpHeaders, send, startServe, tokenFor, type Serve } from './serving.js';

const ISSUER = 'https://id.example.com';
const AUDIENCE = 'https://steptrail.example.com/mcp';

let stack: Stack, serve: Serve, keys, all: string, jwtEnv;

beforeAll(async () => {
  stack = await startStack({ settings: { taskQueues: { allow: ['billing'] } } });
  stack.flow('quick', { inputs: { note: { type: 'string', default: '' } }, steps: [{ id: 'a', set: 1 }] });
  stack.flow('gated', {
    steps: [
      { id: 'ok', approval: { approvers: ['lead', 'sso-lead'] } },
      post('ship', '/ship', {}, '${{ execution.id }}'),
    ],
    output: '${{ steps.ok.output.by }}',
  });
  keys = await generateKeyPair('ES256');
  const jwks = { keys: [{ ...(await exportJWK(keys.publicKey)), kid: 'one' }] };
  stack.receiver.on('/jwks', () => ({ body: jwks }));
  jwtEnv = {
    STEPTRAIL_JWT_ISSUER: ISSUER,
    STEPTRAIL_JWT_AUDIENCE: AUDIENCE,
    STEPTRAIL_JWT_JWKS_URL: `${stack.receiver.url}/jwks`,
  };
  all = await tokenFor(stack.dir, 'admin', 'read,run,approve');
  serve = await startServe(stack, {
    ...jwtEnv,
    STEPTRAIL_MAX_BODY_BYTES: '100000',
    STEPTRAIL_ALLOWED_ORIGINS: 'https://console.example.com',
    STEPTRAIL_LOG_LEVEL: 'error',
  });
});

function jwt(claims = {}, key = keys.privateKey, alg = 'ES256') {
  const exp = Math.floor(Date.now() / 1000) + 3600;
  return new SignJWT({ iss: ISSUER, aud: AUDIENCE, sub: 'sso-user', scope: 'openid read run', exp, ...claims })
    .setProtectedHeader({ alg, kid: 'one' })
    .sign(key);
}

const as = async (name: string, scopes: string) => connectHttp(serve.url, await tokenFor(stack.dir, name, scopes));
const toolsOf = async (mcp) => (await mcp.client.listTools()).tools.map(({ name }) => name).sort();

/** Asks for a run, and tells whether Temporal then has it. */
async function tryStart(token?: string, { headers = {}, note = '', shape = (body) => body, url = serve.url } = {}) {
  const executionId = randomUUID();
  const reply = await send(url, {
    method: 'POST',
    headers: { ...mcpHeaders(token), ...headers },
    body: shape(callBody('workflow_execute', { workflowIdentifier: 'quick', executionId, input: { note } })),
  });
  const { isError, content } = await stack.mcp.raw('workflow_status', { executionId });
  if (isError) expect(content[0].text).toMatch(/^NOT_FOUND/);
  return { ...reply, started: !isError };
}

const refused = (status: number, why: string) => ({ status, started: false, body: expect.stringContaining(why) });
const STARTED = { status: 200, started: true };

async function waitingRun(mcp, more = {}) {
  const executionId = await mcp.start('gated', undefined, more);
  await until(async () => (await stack.mcp.diagnose(executionId)).code === 'WAITING_FOR_INPUT');
  return executionId;
}

describe('a request that is refused starts nothing', () => {
  test('with no token, and the challenge points to the metadata', async () => {
    const reply = await tryStart();
    expect(reply).toMatchObject(refused(401, 'A token is needed'));
    expect(reply.headers['www-authenticate']).toBe(
      `Bearer realm="steptrail", resource_metadata="${serve.base}/.well-known/oauth-protected-resource/mcp", scope="read run"`,
    );
    expect(await tryStart(all)).toMatchObject(STARTED);
  });

  test('with a wrong token, or with the stored hash of a right one', async () => {
    const stored = readFileSync(join(stack.dir, '.steptrail/tokens.json'), 'utf8');
    expect(stored).not.toContain(all);
    for (const token of [`${all}x`, 'nonsense', JSON.parse(stored).tokens[0].sha256])
      expect(await tryStart(token)).toMatchObject(refused(401, 'not valid'));
  });

  test('with a token that was revoked while the server ran', async () => {
    const token = (await stack.cli('token', 'create', 'leaver', '--scopes', 'run')).stdout.trim();
    expect(await tryStart(token)).toMatchObject(STARTED);
    expect((await stack.cli('token', 'revoke', 'leaver')).code).toBe(0);
    expect(await tryStart(token)).toMatchObject(refused(401, 'revoked'));
  });

  test('with an expired token', async () => {
    expect(await tryStart(await tokenFor(stack.dir, 'brief', 'run', 1))).toMatchObject(refused(401, 'expired'));
  });

  test.each([
    ['for another audience', { aud: 'https://other.example.com' }, 'aud claim'],
    ['from another issuer', { iss: 'https://other.example.com' }, 'iss claim'],
    ['that has expired', { exp: 1000 }, 'expired'],
    ['that never expires', { exp: undefined }, 'exp claim'],
    ['that names nobody', { sub: undefined }, 'no sub claim'],
  ])('with a JWT %s', async (_, claims, why) => {
    expect(await tryStart(await jwt(claims))).toMatchObject(refused(401, why));
  });

  test('with a JWT that the provider did not sign', async () => {
    const stranger = await generateKeyPair('ES256');
    for (const token of [await jwt({}, stranger.privateKey), await jwt({}, new Uint8Array(32), 'HS256')])
      expect(await tryStart(token)).toMatchObject(refused(401, 'not valid'));
    expect(await tryStart(await jwt())).toMatchObject(STARTED);
  });

  test('without the scope', async () => {
    for (const token of [await tokenFor(stack.dir, 'viewer', 'read,approve'), await jwt({ scope: 'read running' })])
      expect(await tryStart(token)).toMatchObject(refused(200, 'FORBIDDEN: workflow_execute needs the scope'));
  });

  test('from a foreign Origin, though a listed one is served', async () => {
    for (const origin of ['https://other.example.com', 'null', 'http://127.0.0.1:1'])
      expect(await tryStart(all, { headers: { origin } })).toMatchObject(refused(403, 'Origin'));
    const origin = 'https://console.example.com';
    const cors = { headers: { 'access-control-allow-origin': origin } };
    expect(await send(serve.url, { method: 'OPTIONS', headers: { origin } })).toMatchObject({ status: 204, ...cors });
    expect(await tryStart(all, { headers: { origin } })).toMatchObject({ ...STARTED, ...cors });
  });

  test('with a foreign Host on loopback', async () => {
    expect(await tryStart(all, { headers: { host: 'other.example.com' } })).toMatchObject(refused(403, 'Host'));
  });

  test('with an oversized body, whether or not it declares its length', async () => {
    const note = 'x'.repeat(20_000_000);
    expect(await tryStart(all, { note })).toMatchObject(refused(413, 'STEPTRAIL_MAX_BODY_BYTES'));
    expect(await tryStart(all, { note, shape: (body) => [body] })).toMatchObject(refused(413, 'over the limit'));
  });

  test('with a body that is not JSON', async () => {
    expect(await tryStart(all, { shape: (body) => body.slice(0, -1) })).toMatchObject(refused(400, 'not JSON'));
  });

  test('while the token file is missing or broken', async () => {
    const path = join(stack.dir, '.steptrail/tokens.json');
    renameSync(path, `${path}.kept`);
    try {
      expect(await tryStart()).toMatchObject(refused(401, 'A token is needed'));
      stack.write({ '.steptrail/tokens.json': '{"format": 1, "tok' });
      expect(await tryStart(all)).toMatchObject(refused(503, 'Its log says why'));
      await serve.running.waitFor(/tokens.json is not a list of tokens/);
    } finally {
      renameSync(`${path}.kept`, path);
    }
  });
});

test('a route is reached only by its own spelling, and a bad Host is refused before the path is read', async () => {
  const statusOf = async (path: string, headers = {}) => (await send(serve.base, { path, headers })).status;
  for (const path of [
    '/%6Detrics',
    '/x/../metrics',
    '//metrics',
    '/metrics/',
    '/x/%2e%2e/metrics',
    '/\\metrics',
    '*',
  ]) {
    expect([path, await statusOf(path)]).toEqual([path, 404]);
    expect([path, await statusOf(path, { host: 'other.example.com' })]).toEqual([path, 403]);
  }
  expect(await statusOf('/metrics?a=1', { host: '[0:0:0:0:0:0:0:1]' })).toBe(200);
  expect(await statusOf('/metrics', { host: 'not a host' })).toBe(403);
});

test('a web page can read a refusal, and the token is checked before the method', async () => {
  const origin = 'https://console.example.com';
  const cors = { 'access-control-allow-origin': origin };
  for (const method of ['GET', 'HEAD', 'DELETE']) {
    expect(await send(serve.url, { method, headers: { origin } })).toMatchObject({ status: 401, headers: cors });
    expect(await send(serve.url, { method, headers: { origin, ...mcpHeaders(all) } })).toMatchObject({
      status: 405,
      headers: { ...cors, allow: 'POST' },
    });
  }
});

test("the MCP SDK's client discovers the identity provider", async () => {
  expect(await discoverOAuthProtectedResourceMetadata(serve.url)).toMatchObject({
    resource: serve.url,
    authorization_servers: [ISSUER],
    scopes_supported: ['read', 'run'],
  });
});

test('behind a proxy, with names and scopes as the provider has them, an outage of its keys is not called a bad token', async () => {
  const proxied = await startServe(stack, {
    ...jwtEnv,
    STEPTRAIL_PUBLIC_URL: 'https://steptrail.example.com/mcp',
    STEPTRAIL_JWT_JWKS_URL: `${stack.receiver.url}/flaky`,
    STEPTRAIL_JWT_NAME_CLAIM: 'email',
    STEPTRAIL_JWT_SCOPE_PREFIX: 'steptrail:',
  });
  const how = { url: proxied.url, headers: { host: 'steptrail.example.com' } };
  const token = await jwt({ email: 'user@example.com', scope: undefined, scp: ['steptrail:run'] });
  stack.receiver.on('/flaky', () => ({ status: 500 }));
  expect(await tryStart(token, how)).toMatchObject(refused(503, 'keys cannot be fetched'));
  await proxied.running.waitFor(/Expected 200 OK/);
  stack.receiver.on('/flaky', async () => ({ body: { keys: [{ ...(await exportJWK(keys.publicKey)), kid: 'one' }] } }));
  expect(await tryStart(token, how)).toMatchObject(STARTED);
  expect(await until(() => proxied.auditLines()[0])).toMatchObject({ who: 'user@example.com' });
  expect(await tryStart(await jwt({ email: 'user@example.com' }), how)).toMatchObject(refused(200, 'FORBIDDEN'));
  expect(JSON.parse((await send(`${proxied.base}/.well-known/oauth-protected-resource`)).body).resource).toBe(AUDIENCE);
});

test('a caller sees only the tools of its scopes, and --read-only narrows both transports to those that read', async () => {
  const [reader, runner, approver, admin, readOnly, stdio] = await Promise.all([
    as('r1', 'read'),
    as('r2', 'run'),
    as('r3', 'approve'),
    connectHttp(serve.url, all),
    startServe(stack, {}, ['--read-only']).then(({ url }) => connectHttp(url, all)),
    connectStdio(stack.dir, stack.env, ['--read-only']),
  ]);
  const reads = (await admin.client.listTools()).tools.filter((tool) => tool.annotations!.readOnlyHint);
  expect(await toolsOf(approver)).toEqual(['workflow_approve']);
  expect(await toolsOf(runner)).toEqual([
    'workflow_execute',
    'workflow_execution_retry',
    'workflow_execution_stop',
    'workflow_interact',
    'workflow_schedule_manage',
  ]);
  for (const mcp of [reader, readOnly, stdio]) {
    expect(await toolsOf(mcp)).toEqual(reads.map(({ name }) => name).sort());
    for (const tool of [...(await toolsOf(runner)), 'workflow_approve'])
      expect(await mcp.refusal(tool)).toMatch(/^FORBIDDEN/);
    expect((await mcp.call('workflow_list')).workflows).toHaveLength(2);
  }
  expect(await runner.refusal('workflow_list')).toMatch(/^FORBIDDEN/);
});

test("only someone among a step's approvers decides it, and `by` is the authenticated name", async () => {
  const admin = await connectHttp(serve.url, all);
  const executionId = await waitingRun(admin);
  const decision = { executionId, path: 'ok', approved: true };
  expect(await admin.refusal('workflow_approve', decision)).toMatch(/^FORBIDDEN.*admin may not decide/);
  expect(await admin.refusal('workflow_approve', { ...decision, by: 'lead' })).toMatch(/Unknown argument "by"/);
  expect(stack.receiver.callsTo('/ship')).toEqual([]);

  const lead = await connectHttp(serve.url, await jwt({ sub: 'sso-lead', scope: 'approve' }));
  await lead.call('workflow_approve', decision);
  expect((await admin.finish(executionId)).result).toBe('sso-lead');
});

test('the scope run approves by no route, even under the name of an approver', async () => {
  const [lead] = await Promise.all([as('lead', 'read,run'), stack.startWorker({ TEMPORAL_TASK_QUEUE: 'billing' })]);
  const executionId = await waitingRun(lead);
  const input = { path: 'ok', approved: true, by: 'lead', comment: null };
  expect(await lead.refusal('workflow_approve', { executionId, path: 'ok', approved: true })).toMatch(/^FORBIDDEN/);
  for (const action of ['update', 'signal', 'query']) {
    const message = { action, executionId, name: 'steptrail.approve', input };
    expect(await lead.refusal('workflow_interact', message)).toMatch(/^FORBIDDEN/);
  }
  await lead.call('workflow_interact', { action: 'signal', executionId, name: 'ok', input });

  // A saved state in which the step is decided, given as the interpreter's second argument.
  const [{ workflowExecutionStartedEventAttributes: start }] = (await stack.history(executionId)).events;
  const [inputs, state] = start.input.payloads.map(({ data }) => JSON.parse(Buffer.from(data, 'base64').toString()));
  state.approvals.ok = { decision: input };
  state.plan.flows.gated.definition.steps.shift();
  const args = [inputs, state];
  expect(await lead.refusal('workflow_execute', { workflowIdentifier: 'gated', args })).toMatch(/^INVALID_INPUT/);
  const forged = await waitingRun(lead, { taskQueue: 'billing', args });

  for (const id of [executionId, forged]) {
    await lead.call('workflow_execution_stop', { executionId: id, mode: 'terminate' });
    await lead.call('workflow_execution_retry', { executionId: id, accept: ['drops_messages'] });
    await until(async () => !/PROGRESSING|QUEUED|WORKER/.test((await lead.diagnose(id)).code));
    expect((await lead.diagnose(id)).code).toBe('WAITING_FOR_INPUT');
    expect(stack.receiver.callsTo('/ship').map(({ body }) => body)).not.toContain(id);
  }
});

test('over HTTP, another task queue must be in taskQueues.allow, by either spelling and for a retry', async () => {
  const admin = await connectHttp(serve.url, all);
  const start = { workflowIdentifier: 'Payroll', executionId: 'payroll' };
  for (const queue of [{ taskQueue: 'hr' }, { deploymentName: 'hr' }])
    expect(await admin.refusal('workflow_execute', { ...start, ...queue })).toMatch(/^FORBIDDEN.*taskQueues.allow/);
  expect(await admin.refusal('workflow_status', { executionId: 'payroll' })).toMatch(/^NOT_FOUND/);

  await stack.mcp.call('workflow_execute', { ...start, taskQueue: 'hr' });
  await stack.mcp.call('workflow_execution_stop', { executionId: 'payroll', mode: 'terminate' });
  expect(await admin.refusal('workflow_execution_retry', { executionId: 'payroll' })).toMatch(/^FORBIDDEN/);

  stack.configure({ taskQueues: { allow: ['billing', 'hr'] } });
  expect(await admin.start('Payroll', undefined, { taskQueue: 'hr' })).toMatch(/^Payroll-/);
});

test('each change leaves one audit line with who, what and the outcome, and no payload or token', async () => {
  const auditee = await as('auditee', 'read,run');
  const executionId = await auditee.start('quick', { note: 'private-input' }, { executionId: null });
  await auditee.finish(executionId);
  await auditee.refusal('workflow_execution_stop', { executionId, reason: 'private-reason' });
  await auditee.refusal('workflow_approve', { executionId, path: 'ok', approved: true, comment: 'private-comment' });

  const linesOf = () => serve.auditLines().filter(({ who }) => who === 'auditee');
  await until(() => linesOf().length >= 3);
  const common = { level: 'info', time: expect.any(String), msg: 'audit', audit: true, who: 'auditee', executionId };
  expect(linesOf()).toEqual([
    { ...common, tool: 'workflow_execute', workflowIdentifier: 'quick', outcome: 'OK' },
    { ...common, tool: 'workflow_execution_stop', outcome: 'NOT_RUNNING' },
    { ...common, tool: 'workflow_approve', path: 'ok', approved: true, outcome: 'FORBIDDEN' },
  ]);
  expect(serve.running.output).not.toMatch(/private-|stt_|eyJ/);
});
