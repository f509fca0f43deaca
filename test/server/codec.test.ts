import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { startStack, type Stack } from '../support/stack.js';
import { startServe, tokenFor, type Serve } from './serving.js';

const LARGE = 'x'.repeat(900_000);
const UI_ORIGIN = new URL(process.env.TEST_UI_URL!).origin;

let stack: Stack, serve: Serve, reader: string;
/** Payloads as they are in history: both are encrypted, and the second stands for an offloaded value. */
let small, reference;

beforeAll(async () => {
  const env = { STEPTRAIL_ENCRYPTION_KEYS: `one:${btoa('k'.repeat(32))}`, STEPTRAIL_PAYLOAD_STORE: 'store' };
  stack = await startStack({ worker: false, env });
  stack.flow('echo', { inputs: { text: { type: 'string' } }, steps: [{ id: 'a', set: 1 }] });
  reader = await tokenFor(stack.dir, 'reader', 'read');
  const storedInput = async (text: string) => {
    const { events } = await stack.history(await stack.mcp.start('echo', { text }));
    return events[0].workflowExecutionStartedEventAttributes.input.payloads[0];
  };
  [serve, small, reference] = await Promise.all([startServe(stack), storedInput('small'), storedInput(LARGE)]);
});

/** Posts as the Web UI does. */
async function post(route: string, payloads: unknown[], headers = {}) {
  const response = await fetch(`${serve.base}/codec/${route}`, {
    method: 'POST',
    headers: { origin: UI_ORIGIN, 'x-namespace': stack.namespace, authorization: `Bearer ${reader}`, ...headers },
    body: JSON.stringify({ payloads }),
  });
  return { status: response.status, ...((await response.json()) as any) };
}

const valueOf = ({ data }) => JSON.parse(atob(data));
const refused = (status: number, why: string) => ({ status, error: { message: expect.stringContaining(why) } });

test('with preserveStorageRefs, decode leaves a reference, with the size that the Web UI shows', async () => {
  const [opened, kept] = (await post('decode?preserveStorageRefs=true', [small, reference])).payloads;
  expect(valueOf(opened)).toEqual({ text: 'small' });
  expect(atob(kept.metadata.messageType)).toBe('temporal.api.sdk.v1.ExternalStorageReference');
  expect(valueOf(kept).driverName).toBe('steptrail');
  expect(Number(kept.externalPayloads[0].sizeBytes)).toBeGreaterThan(LARGE.length);
});

test.each(['decode', 'decode?preserveStorageRefs=false'])('%s fetches the value', async (route) => {
  const [fetched] = (await post(route, [reference])).payloads;
  expect(valueOf(fetched).text).toBe(LARGE);
  expect(fetched.externalPayloads).toBeUndefined();
});

test('download gives the value of a reference, whether from history or from decode', async () => {
  const [decoded] = (await post('decode?preserveStorageRefs=true', [reference])).payloads;
  const { payloads } = await post('download?preserveStorageRefs=true', [reference, decoded]);
  expect(payloads.map((payload) => valueOf(payload).text)).toEqual([LARGE, LARGE]);
});

test('download has the guards of decode', async () => {
  const runner = await tokenFor(stack.dir, 'runner', 'run');
  expect(await post('download', [reference], { authorization: '' })).toMatchObject(refused(401, 'A token is needed'));
  expect(await post('download', [reference], { authorization: `Bearer ${runner}` })).toMatchObject(
    refused(403, 'read'),
  );
  expect(await post('download', [reference], { origin: 'https://example.com' })).toMatchObject(refused(403, 'Origin'));
  expect(await post('download', [reference], { 'x-namespace': 'other' })).toMatchObject(refused(403, 'namespace'));
});

test('download refuses what it cannot give whole, and never answers with a reference', async () => {
  const [decoded] = (await post('decode?preserveStorageRefs=true', [reference])).payloads;
  const foreign = { ...decoded, data: btoa(JSON.stringify({ driverName: 'other', claimData: { key: 'a' } })) };
  expect(await post('download', [reference, small])).toMatchObject(refused(400, 'must be a reference'));
  expect(await post('download', [foreign])).toMatchObject(refused(400, "a storage driver that is not Steptrail's"));
  expect(await post('download', Array(10).fill(reference))).toMatchObject(refused(413, 'one at a time'));

  const store = join(stack.dir, 'store');
  renameSync(store, `${store}.kept`);
  try {
    expect(await post('download', [reference])).toMatchObject(refused(503, 'cannot be fetched'));
    await serve.running.waitFor(/ENOENT/);
  } finally {
    renameSync(`${store}.kept`, store);
  }
});
