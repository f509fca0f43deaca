/** Where an S3 store finds its credentials. The peers are on loopback, and the global setup turns instance metadata off. */
import { join } from 'node:path';
import { jest } from '@jest/globals';
import { s3Store } from '../../dist/project/payloads/blob-stores.js';
import { Project } from '../../dist/project/project.js';
import { cli } from '../support/processes.js';
import { makeProject, writeFiles } from '../support/project.js';
import { startReceiver } from '../support/receiver.js';
import { until } from '../support/until.js';

const saved = { ...process.env };
let aws: Awaited<ReturnType<typeof startReceiver>>;

beforeEach(async () => {
  if (process.env.AWS_EC2_METADATA_DISABLED !== 'true') throw new Error('Instance metadata must be turned off.');
  aws = await startReceiver();
  aws.on('/bucket/a', () => ({ body: '' }));
});

afterEach(() => {
  jest.restoreAllMocks();
  for (const name of Object.keys(process.env)) if (!(name in saved)) delete process.env[name];
  Object.assign(process.env, saved);
});

/** Gives a function that stores a value, and tells the access key and the session token that it was sent with. */
function storeIn(dir: string) {
  const project = new Project(dir);
  const store = s3Store('s3://bucket', () => ({ AWS_ENDPOINT_URL_S3: aws.url, ...project.env() }));
  return async () => {
    await store.put('a', Buffer.from('value'));
    const { headers } = aws.callsTo('/bucket/a').at(-1)!;
    return [/Credential=([^/]+)/.exec(headers.authorization)![1], headers['x-amz-security-token']];
  };
}

const inSeconds = (seconds: number) => new Date(Date.now() + seconds * 1000).toISOString();

test("a container's credentials are fetched again when they expire", async () => {
  aws.on('/credentials', (_, n) => ({
    body: {
      AccessKeyId: `id-${n}`,
      SecretAccessKey: 'key',
      Token: `token-${n}`,
      Expiration: inSeconds(n > 1 ? 3600 : 3),
    },
  }));
  process.env.AWS_CONTAINER_CREDENTIALS_FULL_URI = `${aws.url}/credentials`;
  const put = storeIn(makeProject({}));
  await until(async () => (await put())[0] !== 'id-1');
  expect(await put()).toEqual(['id-2', 'token-2']);
  expect(aws.callsTo('/credentials')).toHaveLength(2);
});

describe("a pod's token", () => {
  const role = () => ({
    body: `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
      <AccessKeyId>role</AccessKeyId><SecretAccessKey>key</SecretAccessKey><SessionToken>session</SessionToken>
      <Expiration>${inSeconds(3600)}</Expiration>
    </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`,
  });

  function storeInPod() {
    const dir = makeProject({ token: 'of-the-pod' });
    Object.assign(process.env, {
      AWS_WEB_IDENTITY_TOKEN_FILE: join(dir, 'token'),
      AWS_ROLE_ARN: 'arn:aws:iam::123456789012:role/steptrail',
      AWS_ENDPOINT_URL_STS: `${aws.url}/sts/`,
    });
    return storeIn(dir);
  }

  test('is exchanged for its role', async () => {
    aws.on('/sts/', role);
    expect(await storeInPod()()).toEqual(['role', 'session']);
    expect(new URLSearchParams(aws.callsTo('/sts/')[0].body).get('WebIdentityToken')).toBe('of-the-pod');
  });

  test("is not waited for beyond the request's timeout", async () => {
    const timeout = new AbortController();
    jest.spyOn(AbortSignal, 'timeout').mockReturnValueOnce(timeout.signal);
    aws.on('/sts/', () => {
      timeout.abort();
      return role();
    });
    await expect(storeInPod()()).rejects.toThrow('their source did not answer');
  });

  test('that STS refuses is not blamed on the bucket, and is not quoted', async () => {
    aws.on('/sts/', () => ({
      status: 403,
      body: '<ErrorResponse><Error><Code>AccessDenied</Code><Message>Not of-the-pod.</Message></Error></ErrorResponse>',
    }));
    await expect(storeInPod()()).rejects.toThrow(
      /^There are no AWS credentials for s3:\/\/bucket \(their source answered with 403 AccessDenied\)\./,
    );
  });
});

test.each(['use_fips_endpoint', 'use_dualstack_endpoint'])(
  "a profile's %s leaves another server in reach",
  async (name) => {
    process.env.AWS_CONFIG_FILE = join(makeProject({ config: `[default]\n${name} = true\n` }), 'config');
    const put = storeIn(makeProject({ '.env': 'AWS_ACCESS_KEY_ID=id\nAWS_SECRET_ACCESS_KEY=key' }));
    expect(await put()).toEqual(['id', undefined]);
  },
);

test('.env may name a profile, and keys come before it', async () => {
  const home = makeProject({ credentials: '[team]\naws_access_key_id = team\naws_secret_access_key = key\n' });
  process.env.AWS_SHARED_CREDENTIALS_FILE = join(home, 'credentials');
  expect(await storeIn(makeProject({ '.env': 'AWS_PROFILE=team' }))()).toEqual(['team', undefined]);
  const keys = 'AWS_PROFILE=team\nAWS_ACCESS_KEY_ID=mine\nAWS_SECRET_ACCESS_KEY=key\nAWS_SESSION_TOKEN=session';
  expect(await storeIn(makeProject({ '.env': keys }))()).toEqual(['mine', 'session']);
});

test('keys in files are replaced with no restart', async () => {
  const dir = makeProject({ id: 'first\n', key: 'key\n' });
  Object.assign(process.env, { AWS_ACCESS_KEY_ID_FILE: join(dir, 'id'), AWS_SECRET_ACCESS_KEY_FILE: join(dir, 'key') });
  const put = storeIn(dir);
  expect(await put()).toEqual(['first', undefined]);
  writeFiles(dir, { id: 'second\n' });
  expect(await put()).toEqual(['second', undefined]);
});

test('a value is where the releases put it, also behind an endpoint with a path', async () => {
  const env = { AWS_ENDPOINT_URL: `${aws.url}/base/`, AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'key' };
  await s3Store('s3://bucket//team a/50%+é/', () => env).get('ab/abc');
  expect(aws.calls.map(({ path }) => path)).toEqual(['/base/bucket/team%20a/50%25%2B%C3%A9/ab/abc']);
});

test("a refusal gives its code, and not the server's words", async () => {
  aws.on('/bucket/a', () => ({
    status: 400,
    body: '<Error><Code>ExpiredToken</Code><Message>The token s3cret has expired.</Message></Error>',
  }));
  const put = storeIn(makeProject({ '.env': 'AWS_ACCESS_KEY_ID=id\nAWS_SECRET_ACCESS_KEY=key' }));
  await expect(put()).rejects.toThrow(/^s3:\/\/bucket answered PUT with 400 ExpiredToken\.$/);
});

test.each([
  [{}, /^[^\n]*There are no AWS credentials for s3:\/\/bucket .* Set AWS_ACCESS_KEY_ID/],
  [{ AWS_ACCESS_KEY_ID: 'id' }, /Set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY/],
])('a worker does not start with only %j', async (keys, message) => {
  const store = { STEPTRAIL_PAYLOAD_STORE: 's3://bucket', AWS_ENDPOINT_URL: aws.url };
  const env = { TEMPORAL_ADDRESS: process.env.TEST_ADDRESS, ...store, ...keys };
  const { code, stderr } = await cli(['worker', '--dir', makeProject({})], { env });
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
});
