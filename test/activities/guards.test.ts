import { isRetryableStatus, retryAfterMs } from '../../activities/http/status.js';
import { isAllowed, isHostWritten, isPublicAddress, isSameServer } from '../../activities/guards/network.js';
import { Origins } from '../../activities/guards/origins.js';
import { Secrets } from '../../activities/guards/secrets.js';
import { parseSettings } from '../../dist/project/settings/index.js';
import { joinUrl } from '../../dist/activities/http/url.js';
import { renderCall } from '../../workflows/language/expressions/template.js';

function textPartsOf(template: string, x: string) {
  const { value, slots } = renderCall(template, (name) => ({ x, vars: { BASE: 'https://a.example/v1' } })[name]);
  return new Origins(value, slots, undefined as never).textParts([]);
}

test('only addresses on the public internet are public', () => {
  const v4 = [
    '127.0.0.1',
    '0.0.0.0',
    '10.1.2.3',
    '172.16.0.1',
    '192.168.0.1',
    '169.254.1.1',
    '100.64.0.1',
    '224.0.0.1',
  ];
  const v6 = ['::', '::1', 'fe80::1', 'fd00::1', '::ffff:10.0.0.1', '64:ff9b::a00:1', '2002:a00:1::', '::a00:1'];
  const open = ['93.184.216.34', '2606:4700::1', '::ffff:93.184.216.34', '64:ff9b::5db8:d822'];
  expect([...v4, ...v6, ...open].filter(isPublicAddress)).toEqual(open);
});

test.each([
  ['https://API.a.example/x', 'api.A.example', true],
  ['https://a.example/', 'a.example:443', true],
  ['http://a.example:81/', 'a.example:80', false],
  ['https://x.y.a.example/', '*.a.example', true],
  ['https://nota.example/', '*.a.example', false],
  ['https://a.example@b.example/', 'a.example', false],
])('%s against the entry %s is allowed: %s', (url, entry, allowed) => {
  expect(isAllowed(new URL(url), [entry])).toBe(allowed);
});

test.each([
  ['${{ vars.BASE }}/${{ x }}', '1', true],
  ["${{ vars.BASE + '/' + x }}", '1', true],
  ['https://a.example${{ x }}', '/path', true],
  ['https://a.example:${{ x }}/', '8443', true],
  ['https://a.example${{ x }}', ':8443/', false],
  ['https://a.example${{ x }}', '.b.example/', false],
  ['https://a.example${{ x }}', '@b.example/', false],
  ['https://a.example:${{ x }}', 'p@b.example/', false],
  ['https://${{ x }}.a.example/', 'eu', false],
  ['${{ x }}', 'https://a.example/', false],
])('the host of %s with %s is written: %s', (template, x, written) => {
  const textParts = textPartsOf(template, x);
  expect(isHostWritten(textParts, new URL(joinUrl(textParts)))).toBe(written);
});

test.each([
  ['${{ vars.BASE }}/${{ x }}', '../a b?c', '/..%2Fa%20b%3Fc'],
  ['${{ vars.BASE }}?q=${{ x }}', 'a&b=#', '?q=a%26b%3D%23'],
  ['${{ vars.BASE }}${{ x }}', '/a/b?c=d', '/a/b?c=d'],
  ['${{ vars.BASE }}${{ x }}', '', ''],
  ['${{ vars.BASE }}${{ x }}', '1/a', '1%2Fa'],
  ["${{ vars.BASE + '/users/' + x + '/orders?q=' + x }}", '7/8', '/users/7%2F8/orders?q=7%2F8'],
  ["${{ vars.BASE + (x == '' ? '/all' : '/users/' + x) + '/orders' }}", 'a b', '/users/a%20b/orders'],
  ['${{ vars.BASE }}/users/u${{ x }}', '1/../../admin', '/users/u1%2F..%2F..%2Fadmin'],
  ['https://a.example/v1/u${{ x }}', '1?admin=1', '/u1%3Fadmin%3D1'],
  ['https://a.example${{ x }}.json', '/v1/a', '/a.json'],
  ['https://${{ x }}.example/v1/a', 'a', '/a'],
  ['https://${{ x }}/a', 'a.example/v1', '/a'],
  ['${{ vars.BASE }}/a?q=${{ x }}', '', '/a?q='],
])('%s with %s ends in %s', (template, x, end) => {
  expect(joinUrl(textPartsOf(template, x))).toBe(`https://a.example/v1${end}`);
});

test.each([
  ['${{ vars.BASE }}/${{ x }}/a', '..', 'Data may not be ".."'],
  ['${{ vars.BASE }}/.${{ x }}', '.', 'Data may not be ".."'],
  ['${{ vars.BASE }}/${{ x }}${{ x }}/a', '.', 'Data may not be ".."'],
  ['${{ vars.BASE }}${{ x }}', '/a/%2e%2E/admin', 'Data may not be'],
  ['${{ vars.BASE }}${{ x }}', '/a\\.\t.\\admin', 'Data may not be'],
  ['${{ vars.BASE }}/users/u${{ x }}', '/orders', 'is one segment'],
  ['${{ vars.BASE }}/orders${{ x }}', '?page=2', 'is one segment'],
  ['https://${{ x }}.a.example/orders', 'eu.a.example/admin?', "a part of a URL's host"],
  ['https://api-${{ x }}.a.example/orders', '#', "a part of a URL's host"],
  ['${{ vars.BASE }}/holds/${{ x }}', '', 'null or empty'],
  ["${{ vars.BASE + '/holds/' + x + '/all' }}", '', 'null or empty'],
  ['${{ vars.BASE }}/holds/h${{ x }}', '', 'null or empty'],
])('%s with %j is refused', (template, x, message) => {
  expect(() => joinUrl(textPartsOf(template, x))).toThrow(message);
});

test.each([
  ['?key=${{ secrets.S }}&n=1', 'a+b&c#d==', '?key=a%2Bb%26c%23d==&n=1'],
  ['?sig=${{ secrets.S }}', 'a%2Bb', '?sig=a%2Bb'],
  ['?${{ secrets.S }}', 'sv=1&sig=a', '?sv=1&sig=a'],
])('%s with the secret %s is %s', (query, secret, sent) => {
  const { value, slots } = renderCall(`https://a.example/${query}`, () => null);
  expect(joinUrl(new Origins(value, slots, { get: () => secret } as never).textParts([]))).toBe(
    `https://a.example/${sent}`,
  );
});

describe('a var that is null or empty', () => {
  function originsOf(template: string, ID: unknown) {
    const { value, slots } = renderCall(template, () => ({ BASE: 'https://a.example/v1', ID }));
    return new Origins(value, slots, { get: () => '' } as never);
  }

  test.each([
    ['${{ vars.BASE }}/holds/${{ vars.ID }}', null],
    ['${{ vars.BASE }}/holds/${{ vars.ID }}?force=1', ''],
    ['${{ vars.BASE }}/holds/h${{ vars.ID }}', null],
    ["${{ vars.BASE + '/holds/' + vars.ID + '/all' }}", ''],
    ['https://${{ vars.ID }}/holds', ''],
    ['${{ vars.BASE }}/holds/${{ secrets.ID }}', ''],
  ])('fails %s as %j', (template, id) => {
    expect(() => joinUrl(originsOf(template, id).textParts([]))).toThrow('null or empty');
  });

  test.each([
    ['${{ vars.BASE }}${{ vars.ID }}/holds', null, '/holds'],
    ['${{ vars.BASE }}/${{ vars.ID }}holds${{ vars.ID }}', '', '/holds'],
    ['${{ vars.BASE }}/holds?in=/${{ vars.ID }}', null, '/holds?in=/'],
    ["${{ vars.BASE }}/holds/${{ vars.ID == null ? '' : vars.ID }}", null, '/holds/'],
    ["${{ vars.BASE }}/holds${{ vars.ID == '' ? null : '.csv' }}", '', '/holds'],
  ])('is left out of %s as %j', (template, id, end) => {
    expect(joinUrl(originsOf(template, id).textParts([]))).toBe(`https://a.example/v1${end}`);
  });

  test.each([
    ['builds/${{ vars.ID }}', null],
    ['${{ vars.ID }}/etc', ''],
  ])('fails the path %s as %j', (template, id) => {
    expect(() => originsOf(template, id).assertPathNotRedirected([])).toThrow('null or empty');
  });
});

test.each([
  ['builds/${{ x }}', '../src', true],
  ['builds/b${{ x }}/log', '1/../..', true],
  ['builds/.${{ x }}', '.', true],
  ['builds/${{ x }}', 'a/b..c/..d', false],
  ['${{ x }}', '../src', false],
  ['../builds/${{ x }}', 'a', false],
  ['builds/../${{ x }}', 'a', false],
  ['In a/b: ${{ x }}', 'see ../../c', false],
])('the path %s with %s climbs out of its folder: %s', (template, x, climbs) => {
  const { value, slots } = renderCall(template, () => x);
  const check = expect(() => new Origins(value, slots, undefined as never).assertPathNotRedirected([]));
  (climbs ? check : check.not).toThrow('lead out of the folder');
});

test('a redirect up to https is the same server, and one down to http is not', () => {
  const [plain, secure] = [new URL('http://a.example'), new URL('https://a.example')];
  expect([isSameServer(plain, secure), isSameServer(secure, plain)]).toEqual([true, false]);
});

test('only statuses that could pass are retried, and Retry-After is seconds or a date', () => {
  expect([400, 401, 404, 408, 409, 425, 429, 500, 501, 503].filter(isRetryableStatus)).toEqual([
    408, 425, 429, 500, 503,
  ]);
  const headers = ['2', 'Thu, 01 Jan 2015 00:00:00 GMT', 'Fri, 01 Jan 2100 00:00:00 GMT', 'soon'];
  expect(headers.map(retryAfterMs)).toEqual([2000, 0, 86_400_000, undefined]);
});

test("a model's key is scrubbed, even under its provider's default name", () => {
  const settings = parseSettings('steptrail.yaml', 'models: { default: { provider: anthropic, model: m } }');
  const secrets = new Secrets({ ANTHROPIC_API_KEY: 'made-up-key', OTHER: 'visible' }, settings);
  expect(secrets.scrubText('made-up-key visible')).toBe('[secret] visible');
});
