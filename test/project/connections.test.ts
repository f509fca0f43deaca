import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { s3Store } from '../../dist/project/payloads/blob-stores.js';
import { Payloads } from '../../dist/project/payloads/index.js';
import { onCleanup } from '../support/cleanup.js';
import { makeProject } from '../support/project.js';
import { startReceiver } from '../support/receiver.js';

type Answer = (response: ServerResponse, body: Buffer) => unknown;
const reset: Answer = (response) => response.socket!.resetAndDestroy();
const breakOff: Answer = (response) =>
  response.writeHead(200, { 'content-length': 100 }).write('half', () => response.destroy());

/** Gives each answer in turn, and repeats the last. */
async function serve(...answers: Answer[]) {
  const bodies: string[] = [];
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    (answers[bodies.push(body.toString()) - 1] ?? answers.at(-1))(response, body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onCleanup(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as any).port}`, bodies };
}

describe('an S3 store', () => {
  const storeAt = (url: string) =>
    s3Store('s3://bucket', () => ({ AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'key', AWS_ENDPOINT_URL: url }));

  test('sends the whole value again after a reset connection or a 503', async () => {
    const { url, bodies } = await serve(
      reset,
      (response) => response.writeHead(503).end(),
      (response) => response.end(),
    );
    await storeAt(url).put('a', Buffer.from('value'));
    expect(bodies).toEqual(['value', 'value', 'value']);
  });

  test('repeats each of many requests that fail together, after any 5xx', async () => {
    const failed = new Set<string>();
    const { url, bodies } = await serve((response, body) => {
      response.writeHead(failed.has(String(body)) ? 200 : failed.size % 2 ? 503 : 520).end();
      failed.add(String(body));
    });
    const store = storeAt(url);
    await Promise.all(Array.from({ length: 100 }, (_, n) => store.put(`key-${n}`, Buffer.from(`value-${n}`))));
    expect(bodies).toHaveLength(200);
  });

  test('reads a value again when its body breaks off', async () => {
    const { url } = await serve(breakOff, (response) => response.end('whole'));
    expect(String(Buffer.from(await storeAt(url).get('a')))).toBe('whole');
  });

  test('gives up after four attempts, and at once when it is refused', async () => {
    const [down, refusing] = await Promise.all([serve(reset), serve((response) => response.writeHead(403).end())]);
    await expect(storeAt(down.url).get('a')).rejects.toThrow(/^GET failed for s3:\/\/bucket: .*ECONNRESET/);
    await expect(storeAt(refusing.url).get('a')).rejects.toThrow('403');
    expect([down.bodies.length, refusing.bodies.length]).toEqual([4, 1]);
  });
});

describe("a profile's codec", () => {
  const PAYLOAD = { metadata: {}, data: Buffer.from('plain') };

  function payloadsFor(codec: string, variables = {}) {
    const dir = makeProject({ 'temporal.toml': `[profile.team.codec]\n${codec}\n` });
    const env = { TEMPORAL_CONFIG_FILE: join(dir, 'temporal.toml'), TEMPORAL_PROFILE: 'team', ...variables };
    return new Payloads({ dir, env: () => env }, { namespace: 'orders', isEmbedded: false });
  }

  test('encodes what is written, and a variable overrides one of its keys', async () => {
    const receiver = await startReceiver();
    receiver.on('/orders/encode', () => ({ body: { payloads: [{ data: btoa('encrypted') }] } }));
    const codec = `endpoint = "${receiver.url}/{namespace}"\nauth = "Bearer team"`;
    for (const variables of [{}, { TEMPORAL_CODEC_AUTH: 'Bearer mine' }]) {
      const [{ data }] = await payloadsFor(codec, variables).dataConverter.payloadCodecs[0].encode([PAYLOAD]);
      expect(String(data)).toBe('encrypted');
    }
    expect(receiver.calls.map(({ headers }) => headers.authorization)).toEqual(['Bearer team', 'Bearer mine']);
  });

  test('is asked again after a reset connection', async () => {
    const { url } = await serve(reset, (response, body) => response.end(body));
    const [{ data }] = await payloadsFor(`endpoint = "${url}"`).decode([PAYLOAD]);
    expect(String(data)).toBe('plain');
  });

  test('is refused when it is misspelled, so that no plaintext is written', () => {
    expect(() => payloadsFor('endpiont = "http://127.0.0.1:1"')).toThrow('`endpoint` and `auth`');
  });
});
