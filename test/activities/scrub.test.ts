import { generateKeyPairSync, randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { Scrubber } from '../../dist/project/secrets/scrub.js';
import { hideCredentials } from '../../dist/mcp-adapter/trail/hide-credentials.js';

const scrubberOf = (value: string) => new Scrubber([{ name: 'KEY', value }]);
const base64 = (text: string) => Buffer.from(text).toString('base64');
const { privateKey } = generateKeyPairSync('rsa', {
  modulusLength: 2048,
  privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  publicKeyEncoding: { type: 'spki', format: 'pem' },
});

test.each([6000, 200_000])('a secret of %d characters is scrubbed, and leaves other text alone', (length) => {
  const secret = randomBytes(length).toString('base64').slice(0, length);
  const scrubber = scrubberOf(secret);
  expect(scrubber.data({ a: 'plain', b: `<${encodeURIComponent(secret)}>` })).toEqual({
    a: 'plain',
    b: '<[secret:KEY]>',
  });
  expect(scrubber.unfinishedText(`log ${secret.slice(0, 3000)}`)).toBe('log [secret:KEY]');
});

test('any secret is scrubbed in each spelling, and the text around it is kept', () => {
  const inJson = (text: string) => JSON.stringify(text).slice(1, -1);
  const spellings = [
    (text: string) => text,
    encodeURIComponent,
    (text: string) => encodeURIComponent(encodeURIComponent(text)),
    (text: string) => new URLSearchParams({ s: text }).toString().slice(2),
    inJson,
    (text: string) => inJson(inJson(text)),
    (text: string) => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`),
    (text: string) =>
      base64(text)
        .replace(/=+$/, '')
        .replace(/.{8}(?=.)/g, '$&\r\n'),
  ];
  const piece = fc.oneof(fc.constantFrom('%41', '\\n', '&amp;', '+', ' ', '"', 'é', '😀'), fc.string({ maxLength: 4 }));
  fc.assert(
    fc.property(fc.array(piece), fc.constantFrom(...spellings), (pieces, spell) => {
      const secret = `Zq81${pieces.join('')}xK`;
      expect(scrubberOf(secret).message(`%20 \\n <${spell(secret)}> &lt;`)).toBe('%20 \\n <[secret]> &lt;');
    }),
    { seed: 19, numRuns: 2000 },
  );
});

test('secrets that overlap leave no piece of either', () => {
  const secrets = ['abcdef123', '123uvwxyz'].map((value) => ({ name: 'KEY', value }));
  expect(new Scrubber(secrets).message('<abcdef123uvwxyz>')).toBe('<[secret]>');
});

const keyFile = JSON.stringify({ type: 'service_account', private_key: privateKey, nested: { pin: 12345678 } });

test.each([
  ['a field of a JSON document', keyFile, privateKey],
  ['a number in one', keyFile, 12345678],
  ['a field of one in base64', base64(keyFile), privateKey],
  ['a line of a key', privateKey, privateKey.split('\n')[3]],
  ["a URL's password", 'postgres://app:p%40ssw0rd!@db.example/app', 'p@ssw0rd!'],
  ["a URL's token", 'https://chat.example/services/T01/aB3dE5fG7hI9jK1lM3nO5pQ7', 'aB3dE5fG7hI9jK1lM3nO5pQ7'],
  ["a connection string's password", 'Server=db.example;Password=hunter22;Port=1', 'hunter22'],
  ['a quoted one', "host=db.example password='hunter 22'", 'hunter 22'],
  ['one with a space', 'Server=db.example;Password=correct horse;', 'correct horse'],
  ["a query's token", 'https://chat.example/services?token=hunter22&a=1', 'hunter22'],
  ["a token as a URL's user", 'https://aB3dE5fG7hI9jK1lM3nO5pQ7@db.example/42', 'aB3dE5fG7hI9jK1lM3nO5pQ7'],
  ['a token as a username', '{"username":"aB3dE5fG7hI9jK1lM3nO5pQ7"}', 'aB3dE5fG7hI9jK1lM3nO5pQ7'],
  ['a field under a public one', '{"host":{"password":"hunter22"}}', 'hunter22'],
  ['a token in YAML', 'users:\n- user:\n    token: aB3dE5fG7hI9\n', 'aB3dE5fG7hI9'],
  ['the token of a header', 'Bearer abc.def.ghi', 'abc.def.ghi'],
  ['the password of a pair', 'deploy:hunter22', 'hunter22'],
  ['a secret that was saved with a newline', 'hunter22\n', 'hunter22'],
])('%s is a secret too', (_, secret, part) => {
  const ordinary = ['service_account', 'db.example', 'https://chat.example/services', 'deploy'];
  const [masked, ...rest] = scrubberOf(secret).data([part, ...ordinary]);
  expect([masked.trim(), ...rest]).toEqual(['[secret:KEY]', ...ordinary]);
});

test('the ordinary words of a JSON secret mask nothing', () => {
  const fields = { username: 'postgres', dbname: 'orders', env: 'production', redirect_uris: ['http://localhost'] };
  const answer = { orders: ['postgres:16', 'production', 'http://localhost:3000'] };
  expect(scrubberOf(JSON.stringify({ ...fields, password: 'hunter22' })).data(answer)).toEqual(answer);
});

test.each([
  [{ SLACK_TOKEN: 'a', 'X-Gitea-Token': 'b' }, /^\[hidden\],\[hidden\]$/],
  [{ name: 'Authorization', value: 'Basic YTpi' }, /^Authorization,\[hidden\]$/],
  [['<SessionToken>abc</SessionToken><Id>1</Id>'], /^<SessionToken>\[hidden\]<\/SessionToken><Id>1<\/Id>$/],
  [['password: hunter22\nx-api-key: abc\n'], /^password: \[hidden\]\nx-api-key: \[hidden\]\n$/],
  [['{"token"=>"abc"}'], /^{"token"=>"\[hidden\]"}$/],
  [
    { access_token: 'a', refreshToken: 'b', 'X-Api-Key': 'c', DB_PASSWORD: 1234, setCookies: ['d=1'] },
    /^(\[hidden\],?)+$/,
  ],
  [
    ['curl', '-H', 'Authorization: Basic YTpi', '--password', 'p'],
    /^curl,-H,Authorization: \[hidden\],--password,\[hidden\]$/,
  ],
  [
    ['https://u:pw@a.example/?access_token=abc&page=2'],
    /^https:\/\/u:\[hidden\]@a.example\/\?access_token=\[hidden\]&page=2$/,
  ],
  [['{"id":1,"client_secret":"a\\"b","n":2}'], /^{"id":1,"client_secret":"\[hidden\]","n":2}$/],
  [[JSON.stringify('{"token":"abc","n":2}')], /^"{\\"token\\":\\"\[hidden\]\\",\\"n\\":2}"$/],
  [['{"body":{"access_token":"abcd…'], /^{"body":{"access_token":"\[hidden\]$/],
])('credentials are hidden in %j', (value, shown) => {
  expect(Object.values(hideCredentials(value)).flat().join()).toMatch(shown);
});

test('each cookie of a map is hidden', () => {
  expect(hideCredentials({ cookies: { session: 'abc' } })).toEqual({ cookies: { session: '[hidden]' } });
});

test('what only resembles a credential is shown', () => {
  const value = {
    next_page_token: 'p2',
    max_tokens: 5,
    token_type: 'Bearer',
    password: { type: 'string' },
    authorization: 'Bearer [secret TOKEN]',
    token: null,
    NEXT_PAGE_TOKEN: 'p2',
    messages: [
      'Invalid token: it has expired',
      '`steps.a.output.access_token == null` failed',
      '`ok ? body.api_key : other` failed',
      'The input of login is invalid: with.api_key: Invalid input: expected string.',
      'Missing Authorization: send a token',
    ],
  };
  expect(hideCredentials(value)).toEqual(value);
});
