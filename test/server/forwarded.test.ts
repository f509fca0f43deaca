import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { makeProject } from '../support/project.js';
import { makeNamespace } from '../support/stack.js';
import { callBody, mcpHeaders, send, startServe, tokenFor } from './serving.js';
import { ENV, hook, SECRET } from './webhooks/senders.js';

test('with no token, a forwarded request is refused on every path but /hooks/, and with one it is served', async () => {
  const dir = makeProject({
    'flows/a.yaml': { name: 'a', on: { webhook: hook('token') }, steps: [{ id: 'a', set: 1 }] },
  });
  const { base, url } = await startServe({ dir, env: (await makeNamespace()).env }, ENV);
  const list = (headers: object, token?: string) =>
    send(url, { method: 'POST', headers: { ...mcpHeaders(token), ...headers }, body: callBody('workflow_list', {}) });
  const forwarded = { 'x-forwarded-for': '203.0.113.7' };

  expect((await list({})).status).toBe(200);
  const ofVendors = ['X-Real-IP', 'CF-Connecting-IP', 'Fly-Client-IP', 'CDN-Loop'];
  for (const name of ['Forwarded', 'Forwarded-For', 'Via', 'X-Forwarded-For', 'X-Forwarded-Proto', ...ofVendors])
    expect(await list({ [name]: 'a' })).toMatchObject({
      status: 403,
      body: expect.stringMatching(new RegExp(`${name}, so it came through a proxy.*steptrail token create`, 'i')),
    });
  for (const path of ['/api/workflow_list', '/api/sign-in', '/codec/decode', '/console/', '/metrics', '/readyz'])
    expect([path, (await send(base + path, { headers: forwarded })).status]).toEqual([path, 403]);

  // This is all that a bare `proxy_pass` in nginx sends.
  const { host, hostname, port } = new URL(base);
  const socket = connect(Number(port), hostname);
  await once(socket, 'connect');
  socket.write(`GET /console/ HTTP/1.0\r\nHost: ${host}\r\n\r\n`);
  expect(await text(socket)).toMatch(/^HTTP\/1.1 403/);

  const signed = { ...forwarded, authorization: `Bearer ${SECRET}` };
  expect((await send(`${base}/hooks/a`, { method: 'POST', headers: signed })).status).toBe(202);

  const token = await tokenFor(dir, 'reader', 'read');
  expect([(await list(forwarded)).status, (await list(forwarded, token)).status]).toEqual([401, 200]);
});
