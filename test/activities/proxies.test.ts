import { fetch, request } from 'undici';
import { publicLookup } from '../../activities/guards/network.js';
import { dispatcherFor } from '../../activities/http/dispatcher.js';
import { startReceiver } from '../support/receiver.js';
import { startProxy } from './proxy-server.js';

let proxy, receiver, port;
beforeEach(async () => {
  [proxy, receiver] = await Promise.all([startProxy(), startReceiver()]);
  port = new URL(receiver.url).port;
});

const toLoopback = (_name, options, done) =>
  options.all ? done(null, [{ address: '127.0.0.1', family: 4 }]) : done(null, '127.0.0.1', 4);
const get = async (url: string, env, lookup?) =>
  (await request(url, { dispatcher: dispatcherFor(env, lookup) })).body.json();

test("plain http is forwarded by HTTP_PROXY with the proxy's password, for request and fetch alike", async () => {
  const env = { HTTP_PROXY: `me:p%40ss@${proxy.address}` };
  const url = `http://shop.test:${port}/a`;
  expect(await get(url, env)).toEqual({ ok: true });
  expect(await (await fetch(url, { dispatcher: dispatcherFor(env) })).json()).toEqual({ ok: true });
  expect(proxy.asked).toEqual([`GET ${url}`, `GET ${url}`]);
  expect(proxy.credentials[0]).toBe(`Basic ${btoa('me:p@ss')}`);
});

test('https goes through a tunnel of https_proxy', async () => {
  // The receiver speaks no TLS, so a handshake that fails there has crossed the tunnel.
  await expect(get(`https://shop.test:${port}/`, { https_proxy: `http://${proxy.address}` })).rejects.toMatchObject({
    code: expect.stringMatching(/^ERR_SSL/),
  });
  expect(proxy.asked).toEqual([`CONNECT shop.test:${port}`]);
});

test('hosts in NO_PROXY and the local machine are reached directly', async () => {
  const env = { HTTP_PROXY: proxy.address };
  await get(receiver.url, env);
  await get(`http://api.shop.test:${port}/`, { ...env, NO_PROXY: 'other.test, .shop.test' }, toLoopback);
  await get(`http://shop.test:${port}/`, { ...env, NO_PROXY: '*' }, toLoopback);
  expect([proxy.asked.length, receiver.calls.length]).toEqual([0, 3]);
});

test('a guarded request asks the proxy for the address that was checked, and keeps its Host', async () => {
  await get(`http://shop.test:${port}/`, { HTTP_PROXY: proxy.address }, toLoopback);
  expect(proxy.asked).toEqual([`CONNECT 127.0.0.1:${port}`]);
  expect(receiver.calls[0].headers.host).toBe(`shop.test:${port}`);
});

test.each(['http', 'https'])('a name that the guard refuses is never asked of the proxy, over %s', async (scheme) => {
  const asLocalhost = (_name, options, done) => publicLookup('localhost', options, done);
  const env = { HTTP_PROXY: proxy.address, HTTPS_PROXY: proxy.address };
  await expect(get(`${scheme}://shop.test:${port}/`, env, asLocalhost)).rejects.toThrow('add it to http.allow');
  expect([proxy.asked, receiver.calls]).toEqual([[], []]);
});

test('a proxy that is not http is refused by its variable, without its password', () => {
  expect(() => dispatcherFor({ HTTPS_PROXY: 'socks5://me:word@127.0.0.1:1' })).toThrow(
    /^On the worker, HTTPS_PROXY is not the http or https URL of a proxy\. Correct it, or unset it\.$/,
  );
});
