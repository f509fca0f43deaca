import { mkdirSync, utimesSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { Project } from '../../dist/project/project.js';
import { resolveTarget } from '../../dist/project/temporal/target.js';
import { isLoopback } from '../../dist/platform/loopback.js';
import { revokeToken, storedTokens } from '../../dist/server/auth/tokens.js';
import { cli, freePort, launch, ROOT } from '../support/processes.js';
import { makeProject, writeFiles } from '../support/project.js';
import { startReceiver } from '../support/receiver.js';
import { temporal } from '../support/stack.js';
import { callBody, mcpHeaders, send, startServe, tokenFor } from './serving.js';

const list = async (url: string, token?: string) =>
  (await send(url, { method: 'POST', headers: mcpHeaders(token), body: callBody('workflow_list', {}) })).status;

test('only the names of this machine count as loopback', () => {
  const hosts = ['localhost', '127.0.0.1', '::1', '[::1]', '0.0.0.0', '::', '', '10.0.0.1', '127.0.0.1.example.com'];
  expect(hosts.filter(isLoopback)).toEqual(hosts.slice(0, 4));
});

test.each([
  [['--host', '0.0.0.0'], {}, /^FORBIDDEN: Serving on 0.0.0.0 needs authentication/],
  [[], { STEPTRAIL_PUBLIC_URL: 'https://steptrail.example.com' }, /^FORBIDDEN: Serving on steptrail.example.com/],
  [[], { STEPTRAIL_JWT_ISSUER: 'https://id.example.com' }, /need all of/],
  [[], { STEPTRAIL_TOKENS: 'stt_pasted' }, /^(?!.*stt_pasted).*STEPTRAIL_TOKENS is not a list of tokens/],
  [[], { STEPTRAIL_MAX_WAITS: 'many' }, /STEPTRAIL_MAX_WAITS must be a whole number/],
])('serve %j with %j does not start', async (flags, env, why) => {
  const { code, stderr } = await cli(['serve', '--dir', makeProject(), '--port', '0', ...flags], { env });
  expect(stderr).toMatch(why);
  expect(code).not.toBe(0);
});

test('loopback is open until a token exists, and stays closed after the last is revoked', async () => {
  const dir = makeProject();
  const { url } = await startServe({ dir, env: {} });
  expect(await list(url)).toBe(200);
  const token = await tokenFor(dir, 'first', 'read');
  expect([await list(url), await list(url, token)]).toEqual([401, 200]);
  await revokeToken(new Project(dir), 'first');
  expect([await list(url), await list(url, token)]).toEqual([401, 401]);
});

test('a container takes tokens from the environment and from a file, and is alive but not ready while Temporal is down', async () => {
  const [laptop, secrets] = [makeProject(), makeProject()];
  const file = { STEPTRAIL_TOKENS_FILE: join(secrets, 'new folder', 'tokens.json') };
  const inEnv = await tokenFor(laptop, 'in-env', 'read');
  const inFile = await cli(['token', 'create', 'in-file', '--expires', '90d', '--dir', laptop], { env: file });
  expect(inFile.stdout).toMatch(/^stt_[\w-]{43}\n$/);
  const { url, base } = await startServe({
    dir: makeProject(),
    env: {
      ...file,
      STEPTRAIL_TOKENS: (await cli(['token', 'list', '--json', '--dir', laptop])).stdout,
      TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}`,
    },
  });
  expect([await list(url), await list(url, inEnv), await list(url, inFile.stdout.trim())]).toEqual([401, 200, 200]);
  expect([(await send(`${base}/healthz`)).status, (await send(`${base}/readyz`)).status]).toEqual([200, 503]);
});

test('changes to the tokens at one time lose nothing, and a name is not given twice', async () => {
  const dir = makeProject();
  await tokenFor(dir, 'old', 'read');
  const names = ['a', 'b', 'c', 'd', 'e'];
  await Promise.all([...names.map((name) => tokenFor(dir, name, 'read')), revokeToken(new Project(dir), 'old')]);
  const live = storedTokens(new Project(dir)).filter(({ revokedAt }) => !revokedAt);
  expect(live.map(({ name }) => name).sort()).toEqual(names);
  await expect(tokenFor(dir, 'a', 'run')).rejects.toThrow('A token named "a" exists');
  await expect(revokeToken(new Project(dir), 'z')).rejects.toThrow('no token named "z"');
});

test("a killed command's lock on the tokens is taken over, and a file that cannot be locked is refused", async () => {
  const dir = makeProject();
  const lock = join(dir, '.steptrail/tokens.json.lock');
  mkdirSync(lock, { recursive: true });
  utimesSync(lock, 0, 0);
  await tokenFor(dir, 'a', 'read');
  expect(storedTokens(new Project(dir)).map(({ name }) => name)).toEqual(['a']);

  const env = { STEPTRAIL_TOKENS_FILE: join(dir, 't'.repeat(252)) };
  const { stderr } = await cli(['token', 'create', 'b', '--dir', dir], { env });
  expect(stderr).toContain('cannot be written (ENAMETOOLONG)');
});

test.each([
  ['TEMPORAL_TLS_CLIENT_CERT_DATA=x', /client certificate needs its key/],
  ['TEMPORAL_TLS_CLIENT_KEY_DATA=x', /client certificate needs its key/],
  ['TEMPORAL_TLS_SERVER_CA_CERT_PATH=missing.pem', /missing.pem/],
  ['TEMPORAL_PROFILE=absent', /absent/],
])('%s is an error, and is not passed over', (line, why) => {
  const dir = makeProject({ '.env': `TEMPORAL_ADDRESS=127.0.0.1:1\n${line}` });
  expect(() => resolveTarget(new Project(dir))).toThrow(why);
});

test('a broken profile is reported without its text, which may hold a key', async () => {
  const dir = makeProject();
  writeFiles(dir, { 'temporal.toml': '[profile.default]\napi_key = "private-key\n' });
  const { code, stderr } = await cli(['list', '--dir', dir], {
    env: { TEMPORAL_CONFIG_FILE: join(dir, 'temporal.toml') },
  });
  expect(stderr).toContain("Temporal's settings cannot be read");
  expect(stderr).not.toContain('private-key');
  expect(code).toBe(2);
});

test('a worker names a metrics port that is taken, and a namespace that is missing', async () => {
  const env = { TEMPORAL_ADDRESS: process.env.TEST_ADDRESS, TEMPORAL_NAMESPACE: 'absent' };
  const worker = (...flags) => cli(['worker', '--dir', makeProject(), ...flags], { env });
  const { port } = new URL((await startReceiver()).url);
  expect((await worker('--metrics-port', port)).stderr).toMatch(`UNAVAILABLE: Port ${port} is taken`);
  expect((await worker()).stderr).toMatch(/NOT_FOUND: Temporal has no namespace "absent"/);
});

test("Compose's namespace job creates the namespace, and can run again", async () => {
  const env = {
    PATH: `${dirname(process.env.STEPTRAIL_TEMPORAL_CLI!)}${delimiter}${process.env.PATH}`,
    TEMPORAL_ADDRESS: process.env.TEST_ADDRESS,
    TEMPORAL_NAMESPACE: 'from-compose',
    RETENTION: '720h',
  };
  const run = () => launch('sh', [`${ROOT}deploy/create-namespace.sh`], { env }).exited;
  expect([await run(), await run()]).toEqual([0, 0]);
  expect(await temporal('from-compose', 'operator', 'namespace', 'describe')).toContain('720h');
});
