import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { directIfLoopback } from '../../dist/platform/loopback.js';
import { s3Store } from '../../dist/project/payloads/blob-stores.js';
import { Payloads } from '../../dist/project/payloads/index.js';
import { identityProviderOf } from '../../dist/server/auth/jwt.js';
import { startProxy } from '../activities/proxy-server.js';
import { startDev } from '../support/dev.js';
import { cli, launch, ROOT, steptrail } from '../support/processes.js';
import { makeProject } from '../support/project.js';
import { startReceiver } from '../support/receiver.js';

let proxy: Awaited<ReturnType<typeof startProxy>>;
let receiver: Awaited<ReturnType<typeof startReceiver>>;
/** The receiver, under a name that only the proxy knows. */
let behindProxy: string;

beforeEach(async () => {
  [proxy, receiver] = await Promise.all([startProxy(), startReceiver()]);
  behindProxy = receiver.url.replace('127.0.0.1', 'team.test');
});

test('dev, a worker, the CLI and the client reach loopback directly', async () => {
  const url = `http://${proxy.address}`;
  const env = { http_proxy: url, https_proxy: url, HTTP_PROXY: url, HTTPS_PROXY: url, no_proxy: '', NO_PROXY: '' };
  const dir = makeProject({ 'flows/one.yaml': { name: 'one', steps: [{ id: 'a', set: 1 }], output: 'done' } });
  const dev = await startDev(dir, 0, env);
  const worker = steptrail(['worker', '--dir', dir], { env });
  const program = `
    import { createClient } from 'steptrail/client';
    console.log(await createClient({ url: process.argv[1] }).run('one'));`;
  const client = launch(process.execPath, ['--input-type=module', '-e', program, dev.state.ready.mcpUrl], {
    env,
    cwd: ROOT,
  });
  const [run] = await Promise.all([
    cli(['run', 'one', '--json', '--dir', dir], { env }),
    worker.waitFor(/Worker ready/),
    client.exited,
  ]);
  expect([JSON.parse(run.stdout).result, client.stdout]).toEqual(['done', 'done\n']);
  expect(proxy.asked).toEqual([]);
});

test('only a Temporal on loopback is kept from the proxy', () => {
  const isDirect = (address: string) => 'grpc.enable_http_proxy' in directIfLoopback(address);
  const local = ['localhost', 'LOCALHOST:7233', '127.0.0.1:7233', '127.0.1.1:7233', '[::1]:7233', '[::1]'];
  expect(local.filter(isDirect)).toEqual(local);
  expect(['temporal:7233', 'localhost.example.com:7233', '127.0.0.1.example.com'].filter(isDirect)).toEqual([]);
});

const payloadsWith = (env: object) =>
  new Payloads(
    { dir: '.', env: () => ({ ...process.env, http_proxy: proxy.address, no_proxy: '', ...env }) },
    { namespace: 'default' },
  );

test('S3 is reached through the proxy', async () => {
  const env = {
    http_proxy: proxy.address,
    AWS_ENDPOINT_URL: behindProxy,
    AWS_ACCESS_KEY_ID: 'id',
    AWS_SECRET_ACCESS_KEY: 'key',
  };
  receiver.on('/bucket/a', () => ({ body: 'value' }));
  expect(Buffer.from(await s3Store('s3://bucket', () => env).get('a')).toString()).toBe('value');
  expect(proxy.asked).toEqual([expect.stringContaining(`GET ${behindProxy}/bucket/a`)]);
});

test('a codec server is reached through the proxy, unless it is on loopback', async () => {
  receiver.on('/decode', ({ body }) => ({ body }));
  for (const endpoint of [behindProxy, receiver.url]) {
    const [{ data }] = await payloadsWith({ TEMPORAL_CODEC_ENDPOINT: endpoint }).decode([
      { data: Buffer.from('plain') },
    ]);
    expect(String(data)).toBe('plain');
  }
  expect(proxy.asked).toEqual([`POST ${behindProxy}/decode`]);
});

test("an identity provider's keys are fetched through the proxy", async () => {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  receiver.on('/jwks', async () => ({ body: { keys: [await exportJWK(publicKey)] } }));
  const env = {
    HTTP_PROXY: proxy.address,
    STEPTRAIL_JWT_ISSUER: 'issuer',
    STEPTRAIL_JWT_AUDIENCE: 'steptrail',
    STEPTRAIL_JWT_JWKS_URL: `${behindProxy}/jwks`,
  };
  const jwt = await new SignJWT({ iss: 'issuer', aud: 'steptrail', sub: 'ada', scope: 'read' })
    .setProtectedHeader({ alg: 'ES256' })
    .setExpirationTime('1h')
    .sign(privateKey);
  expect(await identityProviderOf(env, false).callerOf(jwt)).toMatchObject({ name: 'ada' });
  expect(proxy.asked).toEqual([`GET ${behindProxy}/jwks`]);
});
