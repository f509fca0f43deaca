import { once } from 'node:events';
import { readFileSync, renameSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { makeCertificates } from '../../project/tls-proxy.js';
import { onCleanup } from '../../support/cleanup.js';
import { freePort, launch } from '../../support/processes.js';
import { startReceiver } from '../../support/receiver.js';
import { SHOP_SERVER, startAgentStack } from '../model/agent-stack.js';
import { inOrder } from '../model/model-server.js';
import { startProxy } from '../proxy-server.js';
import { CLIENT, oauthServer } from './oauth-server.js';

const ACTIONS = {
  'actions/upload.ts': `
    import { defineAction } from 'steptrail/action';
    export default defineAction({
      async run({ url, connection = 'coded' }, { fetch, vars, filesRoot }) {
        const body = new FormData();
        body.set('note', 'hello');
        const response = await fetch(connection, url, { method: 'POST', body });
        return { status: response.status, echo: await response.json(), url: vars.URL, filesRoot };
      },
    });`,
  'actions/plain-fetch.ts': `
    import { defineAction } from 'steptrail/action';
    export default defineAction({ run: async ({ url }) => (await fetch(url)).text() });`,
  'flows/stepped.ts': `
    import { defineWorkflow, step } from 'steptrail/workflow';
    export default defineWorkflow({ run: () => step('get', { uses: 'http', with: { connection: 'coded', url: '/step' } }) });`,
};

let stack: Awaited<ReturnType<typeof startAgentStack>>;
let proxy: Awaited<ReturnType<typeof startProxy>>;
const authorities = { inDotenv: undefined as any, other: undefined as any };
const settings = { connections: {}, mcpServers: {}, http: { allow: [] as string[] } };

beforeAll(async () => {
  proxy = await startProxy();
  authorities.inDotenv = makeCertificates('DNS:localhost');
  authorities.other = makeCertificates('DNS:localhost,DNS:crm.test');
  const files = {
    ...ACTIONS,
    'company.pem': readFileSync(authorities.inDotenv('ca.pem')),
    '.env': `STEPTRAIL_SECRET_CLIENT="${CLIENT.secret}"\nSTEPTRAIL_SECRET_PIN=q7z\nNODE_EXTRA_CA_CERTS=company.pem`,
  };
  const env = { NODE_EXTRA_CA_CERTS: '', STEPTRAIL_LOG_LEVEL: 'debug', https_proxy: proxy.address, no_proxy: 'none' };
  stack = await startAgentStack(() => ({ files, env }));
});

function configure(connections: object, mcpServers: object = {}) {
  Object.assign(settings.connections, connections);
  Object.assign(settings.mcpServers, mcpServers);
  // The worker reads this file for the calls of other tests, and must not see half of it.
  stack.write({ 'next.json': { ...settings, models: stack.server.models, vars: { URL: stack.receiver.url } } });
  renameSync(join(stack.dir, 'next.json'), join(stack.dir, 'steptrail.yaml'));
}

/** A connection with a token endpoint of its own. */
function connect(name: string, auth?: object, grant?: object) {
  const server = oauthServer(stack.receiver, name, grant);
  configure({ [name]: server.settings(auth) });
  return server;
}

/** Runs one step, and gives how it ended and how many attempts it took. */
async function run(name: string, input: unknown, uses = 'http', given?: object) {
  stack.flow(name, {
    inputs: { value: { default: null } },
    steps: [{ id: 'call', uses, with: input, retry: { attempts: 3, delay: '10ms' } }],
    output: '${{ steps.call.output }}',
  });
  const id = await stack.mcp.start(name, given);
  const { result, error } = await stack.mcp.finish(id);
  return { id, result, message: error?.message, attempts: (await stack.mcp.steps(id)).length };
}

test('200 parallel calls fetch one token, which expires, is renewed once, and is nowhere to be read', async () => {
  const server = connect('crowd', { scope: 'read write', params: { audience: 'crm' } });
  let answered = 0;
  stack.receiver.on('/crowd/api/contacts', (call) => {
    const body = { id: call.query.id, youSent: call.headers.authorization };
    if (!server.accepts(call)) return { status: 401, body };
    if (++answered === 50) server.expire();
    return { body, headers: { 'x-echo': call.headers.authorization } };
  });
  const get = { connection: 'crowd', url: '/contacts', query: { id: '${{ item }}' } };
  stack.flow('crowd', {
    steps: [
      {
        id: 'all',
        forEach: Array.from({ length: 200 }, (_, id) => id),
        concurrency: 200,
        steps: [{ id: 'get', uses: 'http', with: get, retry: { attempts: 1 } }],
      },
    ],
    output: '${{ steps.all.output.map(each, each.body.id) }}',
  });
  const id = await stack.mcp.start('crowd');
  const ended = await stack.mcp.finish(id);

  expect(ended.result).toEqual(Array.from({ length: 200 }, (_, each) => String(each)));
  expect([server.issued.length, answered]).toEqual([2, 200]);
  const form = new URLSearchParams(stack.receiver.callsTo('/crowd/token')[0].body);
  expect([form.get('scope'), form.get('audience')]).toEqual(['read write', 'crm']);

  // A call that names no connection may be told the tokens too.
  stack.receiver.on('/audit', () => ({ body: server.issued }));
  const audit = await run('audit', { url: '${{ vars.URL }}/audit' });
  const histories = await Promise.all([id, audit.id].map(async (each) => (await stack.history(each)).text));
  const step = await stack.mcp.raw('workflow_execution_get_step', { executionId: id, ordinal: 1 });
  const replies = JSON.stringify([ended, audit, step, await stack.mcp.steps(id)]);
  expect(step.isError).toBeFalsy();
  expect(histories[0]).toContain('"youSent":"Bearer [secret:crowd_token]"');
  const all = [...histories, replies, stack.worker.output, stack.mcp.log].join('\n');
  expect([...server.issued, CLIENT.secret].filter((secret) => all.includes(secret))).toEqual([]);
});

describe('credentials', () => {
  test.concurrent('an API that refuses every token fails the step after one renewal', async () => {
    const server = connect('refusing', { clientAuth: 'basic' }, { id_token: 'not checked', expires_in: '3600' });
    stack.receiver.on('/refusing/api/a', ({ headers }) => ({ status: 401, body: `No: ${headers.authorization}` }));
    const { message, attempts } = await run('refusing', { connection: 'refusing', url: 'a' });
    expect(message).toMatch(
      /refusing\/api\/a answered 401 Unauthorized: No: Bearer \[\w+\].* Check connections.refusing.auth/,
    );
    expect([server.issued.length, attempts]).toEqual([2, 1]);
    expect(stack.receiver.callsTo('/refusing/token')[0].body).toBe('grant_type=client_credentials');
  });

  test.concurrent.each([
    ['bearer', { type: 'bearer', token: 'written-token\n' }, 'Bearer written-token'],
    [
      'basic',
      { type: 'basic', user: 'zoë', password: 'left:right' },
      `Basic ${Buffer.from('zoë:left:right').toString('base64')}`,
    ],
  ])('%s is sent, and masked when it comes back', async (name, auth, header) => {
    configure({ [name]: { baseUrl: `${stack.receiver.url}/${name}`, auth } });
    stack.receiver.on(`/${name}/me`, ({ headers }) => ({ body: { sent: headers.authorization } }));
    const { id, result } = await run(name, { connection: name, url: '/me' });
    expect(stack.receiver.callsTo(`/${name}/me`).map(({ headers }) => headers.authorization)).toEqual([header]);
    expect(result.status).toBe(200);
    expect((await stack.history(id)).text).not.toContain(header.split(' ')[1]);
  });

  test.concurrent.each([
    ['keyed', { user: 'a-written-key', publicPassword: 'X' }, '[secret:keyed_user]:X'],
    ['guest', { user: 'guest', publicPassword: 'guest' }, 'guest:guest'],
    ['word', { user: '${{ secrets.CLIENT }}', password: 'swordfish' }, '[secret:CLIENT]:[secret:word_password]'],
    ['joined', { user: 'me', password: 'pin-${{ secrets.PIN }}' }, 'me:[secret:joined_password]'],
  ])('each credential is masked, also in a call that names no connection: %s', async (name, login, masked) => {
    const { receiver } = stack;
    configure({ [name]: { baseUrl: `${receiver.url}/${name}`, auth: { type: 'basic', ...login } } });
    receiver.on(`/${name}/a`, () => ({ body: atob(receiver.callsTo(`/${name}/a`)[0].headers.authorization.slice(6)) }));
    expect((await run(name, { connection: name, url: '/a' })).result.body).toBe(masked);
    expect((await run(`${name}-plain`, { url: `\${{ vars.URL }}/${name}/a` })).result.body).toBe(masked);
  });

  test.concurrent('a credential that is too short to mask is not sent, from a secret or a token endpoint', async () => {
    const auth = { type: 'basic', user: 'me', password: '${{ secrets.PIN }}' };
    configure({ pin: { baseUrl: `${stack.receiver.url}/tiny/api`, auth } });
    connect('tiny', {}, { access_token: 'abc' });
    expect((await run('pin', { connection: 'pin', url: '/a' })).message).toContain(
      'connections.pin.auth.password has under 6 characters',
    );
    expect((await run('tiny', { connection: 'tiny', url: '/a' })).message).toContain('gave one that has under 6');
    expect(stack.receiver.callsTo('/tiny/api/a')).toEqual([]);
  });

  test.concurrent(
    'a write is sent again with its key after a 401, and a 401 elsewhere names the redirect',
    async () => {
      const [server, other] = [connect('written'), await startReceiver()];
      settings.http.allow.push(new URL(other.url).host);
      configure({});
      stack.receiver.on('/written/api/a', (_, count) =>
        count === 1 ? { status: 401 } : { status: 303, headers: { location: `${other.url}/b` } },
      );
      other.on('/b', () => ({ status: 401 }));
      const { message, attempts } = await run('written', { connection: 'written', url: '/a', body: { n: 1 } });
      expect(message).toContain(`It was redirected to ${other.url}`);
      const sent = stack.receiver
        .callsTo('/written/api/a')
        .map(({ headers, body }) => [headers['idempotency-key'], body]);
      expect(sent).toEqual([[expect.any(String), { n: 1 }], sent[0]]);
      expect([server.issued.length, attempts]).toEqual([2, 1]);
    },
  );

  test.concurrent('a token follows a redirect within its origin, and not to an allowed host or back', async () => {
    const [server, other] = [connect('moved'), await startReceiver()];
    settings.http.allow.push(new URL(other.url).host);
    configure({});
    const to = (location: string, status = 302) => ({ status, headers: { location } });
    stack.receiver.on('/moved/api/a', () => (server.expire(), to('/moved/api/b', 303)));
    stack.receiver.on('/moved/api/b', (call) => (server.accepts(call) ? to(`${other.url}/c`) : { status: 401 }));
    other.on('/c', () => to(`${stack.receiver.url}/moved/api/d`));
    expect((await run('moved', { connection: 'moved', url: '/a', body: 1 })).result.status).toBe(200);
    const sent = [...stack.receiver.calls.filter(({ path }) => path.startsWith('/moved/api')), ...other.calls];
    const [first, second] = server.issued.map((token) => `Bearer ${token}`);
    expect(sent.map(({ path, headers }) => [path.at(-1), headers.authorization])).toEqual([
      ['a', first],
      ['b', first],
      ['b', second],
      ['d', undefined],
      ['c', undefined],
    ]);
  });

  test.concurrent('data cannot leave baseUrl, add a connection or set the Host', async () => {
    const server = connect('guarded');
    const outside = `${stack.receiver.url}/guarded/admin`;
    const ended = await Promise.all([
      run('leaves', { connection: 'guarded', url: '${{ inputs.value }}' }, 'http', { value: outside }),
      run('adds', '${{ inputs.value }}', 'http', { value: { connection: 'guarded', url: '/a' } }),
      run('host', { connection: 'guarded', url: '/a', headers: { Host: 'b' } }),
      run('computed', { connection: '${{ inputs.value }}', url: '/a' }, 'http', { value: 'guardd' }),
    ]);
    expect(ended.map(({ message }) => message)).toEqual(
      ['leads outside', 'Data may not add a `connection`', 'sets the header host', 'Did you mean "guarded"?'].map(
        (part) => expect.stringContaining(part),
      ),
    );
    expect(server.issued).toEqual([]);
    const definition = `name: a
steps:
  - { id: a, uses: http, with: { connection: guardd, url: /a } }
  - { id: b, uses: http, with: { connection: guarded, url: '${outside}' } }`;
    expect(JSON.stringify(await stack.mcp.call('workflow_validate', { definition }))).toMatch(
      /There is no entry of `connections` in steptrail.yaml named.*leads outside/,
    );
  });
});

describe('a token endpoint', () => {
  const page = { headers: { 'content-type': 'text/html' }, body: '<html>Sign in</html>' };
  test.concurrent.each([
    ['html', page, 'answered 200 with an HTML page. Check connections.html.auth.tokenUrl', 1],
    ['busy', { ...page, status: 503 }, 'answered 503 with an HTML page.', 3],
    ['moving', { status: 307, headers: { location: '/elsewhere' } }, 'a redirect, which is not followed', 1],
    ['scoped', { status: 400, body: { error: 'invalid_scope' } }, 'Check connections.scoped.auth.scope', 1],
    ['odd', { body: { access_token: 'abcdef', token_type: 'mac' } }, 'unsupported `token_type`', 1],
  ])('%s fails with its cause', async (name, answer, cause, attempts) => {
    connect(name);
    stack.receiver.on(`/${name}/token`, () => answer);
    expect(await run(name, { connection: name, url: '/a' })).toMatchObject({
      message: expect.stringContaining(cause),
      attempts,
    });
    expect(stack.receiver.callsTo(`/${name}/api/a`)).toEqual([]);
  });

  test.concurrent('that is down is tried again, and one that refuses the client is not', async () => {
    connect('down', { tokenUrl: `http://127.0.0.1:${await freePort()}/token` });
    connect('wrong', { clientSecret: 'not-the-secret' });
    const [down, wrong] = await Promise.all(['down', 'wrong'].map((name) => run(name, { connection: name, url: '/' })));
    expect(down).toMatchObject({
      message: expect.stringMatching(/"down" got no token, since http:\S+\/token .*ECONNREFUSED/),
      attempts: 3,
    });
    expect(wrong).toMatchObject({ message: expect.stringMatching(/invalid_client.*clientSecret/), attempts: 1 });
    expect((await stack.history(wrong.id)).text).not.toContain('not-the-secret');
  });
});

describe('other callers', () => {
  test.concurrent('an action and step() share a token, and an upload is sent whole after a renewal', async () => {
    const server = connect('coded');
    stack.receiver.on('/coded/api/step', (call) => ({ status: server.accepts(call) ? 200 : 401 }));
    expect((await stack.mcp.run('stepped')).result.status).toBe(200);
    server.expire();
    stack.receiver.on('/coded/api/files', (call) => ({
      status: server.accepts(call) ? 201 : 401,
      body: [call.headers.authorization, /name="note"\s+hello/.test(call.body)],
    }));
    const { result, attempts } = await run('upload', { url: '/files' }, 'upload');
    expect([result.status, result.echo, attempts]).toEqual([201, ['Bearer [secret:coded_token]', true], 1]);
    expect([result.url, result.filesRoot]).toEqual([stack.receiver.url, join(stack.dir, 'data')]);
    expect(server.issued).toHaveLength(2);
    expect((await run('upload-outside', { url: '../token' }, 'upload')).message).toContain('may not be ".."');
  });

  test.concurrent('a write that is refused after a redirect is sent once, and the next has a new token', async () => {
    const server = connect('slash', {}, {});
    stack.receiver.on('/slash/api/files', (_, count) => {
      if (count === 1) server.expire();
      return { status: 307, headers: { location: '/slash/api/v2/files' } };
    });
    stack.receiver.on('/slash/api/v2/files', (call) => ({ status: server.accepts(call) ? 201 : 401, body: {} }));
    const upload = async (name: string) => (await run(name, { connection: 'slash', url: '/files' }, 'upload')).result;
    expect([(await upload('slash-1')).status, (await upload('slash-2')).status]).toEqual([401, 201]);
    expect(stack.receiver.callsTo('/slash/api/files')).toHaveLength(2);
  });

  test.concurrent("an agent's tool may name a connection, and a model may not", async () => {
    const server = connect('agent', {}, { token_type: 'BearerToken' });
    stack.receiver.on('/agent/api/contacts/7', (call) => ({ body: { sent: call.headers.authorization } }));
    const tools = [
      {
        name: 'contact',
        input: { id: { type: 'string' } },
        uses: 'http',
        with: { connection: 'agent', url: '/contacts/${{ args.id }}' },
      },
      { name: 'browse', uses: 'http' },
    ];
    const calls = [
      { name: 'contact', args: { id: '7' } },
      { name: 'browse', args: { connection: 'agent', url: '/admin' } },
    ];
    const { status, requests } = await stack.runAgent('agent', inOrder({ calls }, { text: 'Done.' }), { tools });
    expect(status).toBe('COMPLETED');
    const called = stack.receiver.calls.filter(({ path }) => path.startsWith('/agent/api'));
    expect(called.map((call) => [call.path, server.accepts(call)])).toEqual([['/agent/api/contacts/7', true]]);
    expect(JSON.stringify(requests[0].tools)).not.toContain('connection');
    expect(JSON.stringify(requests)).not.toContain(server.issued[0]);
  });

  test.concurrent('an MCP server gets a token, and a new one when it refuses that', async () => {
    const shop = launch(process.execPath, [SHOP_SERVER, 'http'], { env: { SHOP_TOKEN: 'second-token' } });
    const [baseUrl] = await shop.waitFor(/http:\S+/);
    const { auth } = oauthServer(stack.receiver, 'shop').settings();
    stack.receiver.on('/shop/token', (_, count) => ({
      body: { access_token: count === 1 ? 'first-token' : 'second-token', token_type: 'bearer' },
    }));
    const lost = { ...auth, tokenUrl: `${stack.receiver.url}/no-token` };
    configure(
      { shop: { baseUrl, auth }, lost: { baseUrl, auth: lost } },
      { remote: { connection: 'shop', url: '/mcp' }, lost: { connection: 'lost', url: '/mcp' } },
    );
    const { result, attempts } = await run('remote', { server: 'remote', tool: 'whoami' }, 'mcp');
    expect([result.structuredContent.token, attempts]).toEqual([expect.stringMatching(/^\[secret/), 1]);
    expect(stack.receiver.callsTo('/shop/token')).toHaveLength(2);
    expect(await run('lost', { server: 'lost', tool: 'whoami' }, 'mcp')).toMatchObject({
      message: expect.stringContaining('The connection "lost" got no token'),
      attempts: 1,
    });
  });
});

describe("a company's certificate authority", () => {
  async function serveTls(path: (file: string) => string) {
    const [cert, key] = ['server.pem', 'server.key'].map((file) => readFileSync(path(file)));
    const server = createServer({ cert, key }, ({ url }, response) =>
      response.end(url === '/token' ? '{"access_token": "over-tls", "token_type": "bearer"}' : 'secure'),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onCleanup(() => server.close().closeAllConnections());
    return (server.address() as { port: number }).port;
  }

  test.concurrent('in .env is trusted by http, by a connection with a ca of its own, and by plain fetch', async () => {
    const url = `https://localhost:${await serveTls(authorities.inDotenv)}`;
    configure({ both: { baseUrl: url, ca: authorities.other('ca.pem') } });
    const [plain, both, fetched] = await Promise.all([
      run('dotenv', { url }),
      run('both', { connection: 'both', url: '/' }),
      run('dotenv-fetch', { url }, 'plain-fetch'),
    ]);
    expect([plain.result.body, both.result.body, fetched.result]).toEqual(['secure', 'secure', 'secure']);
  });

  test.concurrent('of a connection is trusted through a proxy, and elsewhere fails once with a hint', async () => {
    const port = await serveTls(authorities.other);
    const [url, proxied] = [`https://localhost:${port}`, `https://crm.test:${port}`];
    const auth = { type: 'oauth2', tokenUrl: `${proxied}/token`, clientId: 'a', clientSecret: 'made-up' };
    configure(
      {
        company: { baseUrl: proxied, auth, ca: authorities.other('ca.pem') },
        direct: { baseUrl: url, ca: authorities.other('ca.pem') },
        untrusted: { baseUrl: proxied, auth },
        keyed: { baseUrl: url, ca: authorities.other('ca.key') },
      },
      { secure: { url } },
    );
    for (const name of ['company', 'direct'])
      expect((await run(name, { connection: name, url: '/' })).result.body).toBe('secure');
    expect(proxy.asked).toContain(`CONNECT crm.test:${port}`);
    const refused = await Promise.all([
      run('unknown-http', { url }),
      run('unknown-token', { connection: 'untrusted', url: '/' }),
      run('unknown-fetch', { url }, 'plain-fetch'),
      run('unknown-mcp', { server: 'secure', tool: 'a' }, 'mcp'),
    ]);
    for (const ended of refused)
      expect(ended).toMatchObject({ message: expect.stringContaining('NODE_EXTRA_CA_CERTS in .env'), attempts: 1 });
    expect((await run('keyed', { connection: 'keyed', url: '/' })).message).toMatch(/keyed\.ca .*holds no certificate/);
  });
});
