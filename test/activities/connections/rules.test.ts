import { SharedToken } from '../../../activities/connections/shared-token.js';
import { urlUnder } from '../../../dist/activities/connections/url.js';
import { parseSettings } from '../../../dist/project/settings/index.js';
import { callProblems } from '../../../dist/workflows/language/definition/check-step.js';

describe('a URL of a connection', () => {
  const BASE = 'https://crm.example/v2';
  /** Every second part is data. */
  const urlOf = (parts: string[], base = BASE) =>
    urlUnder(
      'crm',
      base,
      parts.flatMap((text, index) => {
        if (index % 2 === 1) return { from: 'data' as const, text };
        return text === '' ? [] : { from: 'definition' as const, text, isLiteral: true };
      }),
    ).href;

  test.each([
    [['/contacts'], '/contacts'],
    [['contacts?a=1'], '/contacts?a=1'],
    [[''], ''],
    [['?a=1'], '?a=1'],
    [['/contacts/', 'a/b?c'], '/contacts/a%2Fb%3Fc'],
    [['/contacts?name=', 'a&b=../c'], '/contacts?name=a%26b%3D..%2Fc'],
    [['', 'a/b', '/notes'], '/a%2Fb/notes'],
    [['', '/contacts/1?page=2'], '/contacts/1?page=2'],
    [['', 'contacts/1'], '/contacts/1'],
    [['', `${BASE}/contacts?page=2`], '/contacts?page=2'],
    [['', 'HTTPS://CRM.example:443/v2'], ''],
    [['', '@other.example'], '/@other.example'],
  ])('%j lies under baseUrl', (parts, end) => {
    expect(urlOf(parts)).toBe(BASE + end);
  });

  test('a final slash of baseUrl is not doubled, and a baseUrl with no path keeps its host', () => {
    expect([urlOf(['/a'], `${BASE}/`), urlOf([''], `${BASE}/`)]).toEqual([`${BASE}/a`, `${BASE}/`]);
    expect(urlOf(['', '.other.example'], 'https://crm.example')).toBe('https://crm.example/.other.example');
  });

  test.each([
    'https://other.example/v2/a',
    'http://crm.example/v2/a',
    'https://crm.example:8443/v2/a',
    'https://crm.example@other.example/v2/a',
    'https://me:word@crm.example/v2/a',
    'https://crm.example/v20',
    'https://crm.example/admin',
    'https://crm.example/v2/../admin',
    '//other.example/v2',
    '\\\\other.example/v2',
    '../admin',
    '/%2e%2e/admin',
    '/.\t./admin',
    '/a\\..\\..\\admin',
    '/..%2Fadmin',
    '/..;/admin',
    '',
  ])('the data %j is refused', (data) => {
    expect(() => urlOf(['', data])).toThrow(/leads outside|may not be|null or empty/);
  });

  test.each([
    ['https://other.example/v2/a', true],
    ['https://other.example/v2/${{ inputs.id }}', true],
    ['https://crm.example/v20/${{ inputs.id }}', true],
    ['https://crm.example/', true],
    [`${BASE}/a`, false],
    [`${BASE}/a/\${{ inputs.id }}/b`, false],
    ['https://crm.example/v${{ vars.VERSION }}/a', false],
    ['https://${{ vars.HOST }}/v2/a', false],
    ['${{ vars.API }}/a', false],
    ['/a?back=https://other.example/', false],
  ])('validation finds that %s is outside: %s', (url, isOutside) => {
    const problems = callProblems({ uses: 'http', with: { connection: 'crm', url } }, { connections: { crm: BASE } });
    expect(problems.map(({ at }) => at)).toEqual(isOutside ? [['with', 'url']] : []);
  });

  test('empty data before a written path is refused', () => {
    expect(() => urlOf(['', '', '/notes'])).toThrow('null or empty');
  });
});

describe('a shared token', () => {
  function endpoint(lifeMs?: number) {
    const state = { now: 0, issued: 0, isDown: false };
    const shared = new SharedToken(() => state.now);
    const request = async () => {
      if (state.isDown) throw new Error('down');
      return { value: `token-${++state.issued}`, lifeMs };
    };
    const get = () => shared.get(request);
    const valueAt = async (now: number) => {
      state.now = now;
      return (await get()).value;
    };
    return { state, shared, get, valueAt };
  }

  test.each([
    [3_600_000, 3_540_000],
    [10_000, 5000],
  ])('with a life of %d ms is renewed after %d', async (lifeMs, renewAt) => {
    const { valueAt } = endpoint(lifeMs);
    expect([await valueAt(0), await valueAt(renewAt - 1), await valueAt(renewAt)]).toEqual([
      'token-1',
      'token-1',
      'token-2',
    ]);
  });

  test('serves until it expires while the endpoint is down, and no longer', async () => {
    const { state, valueAt } = endpoint(10_000);
    await valueAt(0);
    state.isDown = true;
    expect(await valueAt(9999)).toBe('token-1');
    await expect(valueAt(10_000)).rejects.toThrow('down');
    state.isDown = false;
    expect(await valueAt(10_001)).toBe('token-2');
  });

  test('is renewed once for 200 calls in turn that an API refuses whatever the token, and again later', async () => {
    const { state, shared, get } = endpoint();
    const refusedCall = async () => shared.refused(await get()) && get();
    for (let call = 0; call < 200; call++) await refusedCall();
    expect(state.issued).toBe(2);
    state.now = 10_000;
    await refusedCall();
    expect(state.issued).toBe(3);
  });

  test('is renewed at once when one that has worked is refused', async () => {
    const { shared, get } = endpoint();
    shared.refused(await get());
    shared.accepted(await get());
    expect([shared.refused(await get()), (await get()).value]).toEqual([true, 'token-3']);
  });

  test('still comes to the others when the call that asked for it is aborted', async () => {
    const shared = new SharedToken();
    let answer!: (grant: { value: string }) => void;
    const request = () => new Promise<{ value: string }>((resolve) => (answer = resolve));
    const first = new AbortController();
    const [aborted, other] = [shared.get(request, first.signal), shared.get(request)];
    first.abort(new Error('stopped'));
    await expect(aborted).rejects.toThrow('stopped');
    answer({ value: 'token' });
    expect((await other).value).toBe('token');
  });
});

describe('the settings of a connection', () => {
  const parse = (text: string, environment?: string) => parseSettings('steptrail.yaml', text, environment);
  const OAUTH = "type: oauth2, tokenUrl: 'https://id.example', clientId: a";
  const withAuth = (auth: string) => `connections: { crm: { baseUrl: 'https://a.example', auth: ${auth} } }`;

  test.each([
    [withAuth('{ type: digest }'), '"type" must be oauth2, bearer or basic.'],
    [
      withAuth('{ type: basic, user: someone, password: ab1 }'),
      /password" has under 6 characters.*`publicPassword`.*masked as a key/,
    ],
    [withAuth('{ type: basic, user: ab1 }'), '"user" has under 6 characters'],
    [withAuth("{ type: bearer, token: '  ab1  ' }"), '"token" has under 6 characters'],
    [withAuth(`{ ${OAUTH}, clientSecret: ab1 }`), '"clientSecret" has under 6 characters'],
    [withAuth(`{ ${OAUTH}, clientSecret: long-enough, params: { password: ab1 } }`), '"password" has under 6'],
    [withAuth('{ type: basic, user: me, password: long-enough, publicPassword: X }'), 'Keep one.'],
    [withAuth('{ type: bearer }'), '"token" is missing.'],
    [withAuth("{ type: bearer, token: '${{ env.TOKEN }}' }"), '${{ secrets.NAME }} for a credential in `auth`'],
    ["connections: { crm: { baseUrl: 'https://me:word@a.example' } }", 'may not hold a user or a password'],
    ["connections: { crm: { baseUrl: 'https://a.example?key=1' } }", 'may not have a query'],
    ['connections: { crm: { baseUrl: a.example } }', 'must be an http or https URL'],
    ['mcpServers: { a: { url: /mcp, connection: crm } }', 'no entry of `connections` named "crm"'],
    ['mcpServers: { a: { command: a, connection: crm } }', 'belongs only beside `url`'],
    ['mcpServers: { a: { url: /mcp } }', 'must be an http or https URL'],
  ])('%s is refused', (text, message) => {
    expect(() => parse(text)).toThrow(message);
  });

  test('a number is taken as it is written, and an environment may change a part or the whole of auth', () => {
    const text = `${withAuth('{ type: basic, user: 7, password: 3.1000 }')}
environments:
  part: { connections: { crm: { auth: { user: live } } } }
  whole: { connections: { crm: { auth: { type: bearer, token: t-12345 } } } }`;
    expect([undefined, 'part', 'whole'].map((name) => parse(text, name).connections.crm.auth)).toEqual([
      { type: 'basic', user: '7', password: '3.1000' },
      { type: 'basic', user: 'live', password: '3.1000' },
      { type: 'bearer', token: 't-12345' },
    ]);
  });
});
