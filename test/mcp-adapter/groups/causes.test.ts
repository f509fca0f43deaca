import { fingerprintOf } from '../../../dist/mcp-adapter/operations/health/fingerprint.js';
import { causeOf } from '../../../dist/mcp-adapter/operations/health/groups.js';
import { withOrigins } from '../../../dist/mcp-adapter/operations/health/origin.js';
import { byPriority } from '../../../dist/mcp-adapter/operations/health/priority.js';
import { fitsPattern } from '../../../dist/mcp-adapter/operations/health/patterns.js';
import { errorTextOf, variantsOf } from '../../../dist/mcp-adapter/operations/health/variants.js';
import { groupRows } from '../../../dist/mcp-adapter/replies/groups.js';
import { CAUSES } from './errors.js';
import { CLOSE_CAUSES } from './close-errors.js';
import { MORE_CAUSES } from './more-errors.js';

const failureOf = (error: string) =>
  error.split(' <- ').map((link) => ({ type: link.split('|')[0], message: link.slice(link.indexOf('|') + 1) }));
const range = (length: number) => Array.from({ length }, (_, n) => n);
/** Names that nothing marks as names: no digit, no capital and no quote. */
const nameOf = (n: number) => `${'bdfgklmnprst'[n % 12]}a${'bdfgklmnprst'[Math.floor(n / 12) % 12]}o`;

describe.each(Object.entries({ CAUSES, MORE_CAUSES, CLOSE_CAUSES }))('%s, even in one step', (_, table) => {
  const fingerprints = (errors: string[]) => [...new Set(errors.map((error) => fingerprintOf(failureOf(error))))];

  test.each(Object.entries(table))('%s is one cause, and no other', (name, errors) => {
    const own = fingerprints(errors);
    expect(own).toHaveLength(1);
    const alike = Object.keys(table).filter((other) => fingerprints(table[other]).includes(own[0]));
    expect(alike).toEqual([name]);
  });
});

describe('a missing key', () => {
  const traceback = (source: string) => `  File "/app/billing.py", line 12, in charge\n    ${source}\n`;
  const causesOf = (keys: string[], errorOf: (key: string) => object) =>
    new Set(keys.map((key) => fingerprintOf([errorOf(key)] as never))).size;

  test.each([
    "KeyError|'KEY'",
    'KeyError|key not found: "KEY"',
    'KeyError|key "KEY" not found in: %{}',
    "KeyNotFoundException|The given key 'KEY' was not present in the dictionary.",
    'ErrorException|Undefined array key "KEY"',
    'ExecError|template: mail:1:2: map has no entry for key "KEY"',
    "Error|python3 exited with code 1: Traceback (most recent call last):\nKeyError: 'KEY'",
  ])('%j is a cause for each field, and one for all data', (error) => {
    const errorOf = (key: string) => failureOf(error.replace('KEY', key))[0];
    expect(causesOf(['currency', 'region', 'customer_id', 'unitPrice', 'items', 'DATABASE_URL'], errorOf)).toBe(6);
    expect(causesOf(['alice', 'john_doe', 'Price', 'order-17', 'cus_9s6XKzkN', '48151'], errorOf)).toBe(1);
    expect(causesOf(['acme_config', 'globex-config', 'initechConfig'], errorOf)).toBe(1);
    expect(causesOf(['ACME_API_KEY', 'GLOBEX_API_KEY'], errorOf)).toBe(1);
  });

  test('is a field, whatever its name, if the source that failed spells it out', () => {
    const raised = (source: (key: string) => string) => (key: string) => ({
      ...{ type: 'KeyError', message: `'${key}'`, stack: traceback(source(key)) },
    });
    const keys = ['iban', 'line1', 'Vorname'];
    expect(
      causesOf(
        keys,
        raised((key) => `return payee["${key}"]`),
      ),
    ).toBe(3);
    expect(
      causesOf(
        keys,
        raised(() => 'return payees[name]'),
      ),
    ).toBe(1);
  });
});

test('a cause keeps its value, since `ignore` and open alerts name it', () => {
  const finding = {
    code: 'STEP_FAILED',
    step: { nodeId: 'charge' },
    failure: failureOf(CAUSES['Python: a dead service'][0]),
  };
  expect(fingerprintOf(finding.failure)).toBe('111 :8080 ConnectionError NewConnectionError payments');
  expect(causeOf('default', { execution: { name: 'order', taskQueue: 'main' }, finding } as never)).toBe(
    'a1f43711e2f8',
  );
});

test.each([
  'Error|connect to postgres://app:hunter2secret@db:5432/shop failed',
  'Error|GET https://api.example.com/a?api_key=hunter2secret answered 401',
  'Error|Refused: {"password":"hunter2secret"}',
])('%j leaves no credential in a cause or a variant', (error) => {
  expect(fingerprintOf(failureOf(error)) + errorTextOf(failureOf(error))).not.toContain('hunter2');
});

test.each(['a', 'a.', 'a-', '"', "' ", '=(', 'Aa ', '1.', 'a://', 'a@', ' ', '\n', 'host a', 'Error', '/'])(
  'a megabyte of %j is read in bounded parts, and little is kept',
  (piece) => {
    const failure = failureOf(`Error|${piece.repeat(1e6 / piece.length)}`);
    const error = errorTextOf(failure);
    expect(fingerprintOf(failure).length + Buffer.byteLength(error)).toBeLessThan(1000);
    expect(variantsOf([{ error }])).toHaveLength(1);
  },
);

describe('variants', () => {
  const many = (count: number, errorOf: (n: number) => string) => range(count).map(errorOf);

  test.each<[string, string[], [string, number][]]>([
    [
      'a name in a path is data',
      many(40, (n) => `HTTP|GET http://api:80/customers/${nameOf(n)} answered 503 Service Unavailable.`),
      [['GET http://api:80/customers/… answered 503 Service Unavailable.', 40]],
    ],
    [
      "so is a tenant's host",
      many(40, (n) => `HTTP|GET https://${nameOf(n)}.shop.example/orders answered 503 Service Unavailable.`),
      [['GET https://…/orders answered 503 Service Unavailable.', 40]],
    ],
    [
      'a few hosts of one domain are told apart',
      many(3, (n) => `HTTP|GET https://${n < 2 ? 'pay' : 'ledger'}.example.com/a answered 503`),
      [
        ['GET https://pay.example.com/a answered 503', 2],
        ['GET https://ledger.example.com/a answered 503', 1],
      ],
    ],
    [
      'a name that comes often is data too',
      many(120, (n) => `HTTP|GET http://api:80/customers/${nameOf(n % 12)} answered 503 Service Unavailable.`),
      [['GET http://api:80/customers/… answered 503 Service Unavailable.', 120]],
    ],
    [
      'a name in a sentence is data, and a rare other word is not',
      many(40, (n) => `Error|The van of ${nameOf(n)} is ${n === 7 ? 'stolen' : 'late'}`),
      [
        ['The van of … is late', 39],
        [`The van of ${nameOf(7)} is stolen`, 1],
      ],
    ],
    [
      'a quoted value that takes a few values tells errors apart',
      many(30, (n) => `ValueError|'${n < 20 ? 'currency' : 'amount'}'`),
      [
        ["ValueError: 'currency'", 20],
        ["ValueError: 'amount'", 10],
      ],
    ],
    [
      'ids, amounts and e-mail addresses never do',
      ['Error|Order 17 of ada@a.com is over $5', 'Error|Order 23 of bob@b.org is over $1,200.50'],
      [['Order … of … is over $…', 2]],
    ],
    [
      'the address of a dead replica does',
      many(3, (n) => `Error|read tcp 10.0.0.9:5000${n}->10.0.0.${n < 2 ? 1 : 2}:5432: reset`),
      [
        ['read tcp 10.0.0.9:… reset', 2],
        ['read tcp 10.0.0.9:50002->10.0.0.2:5432: reset', 1],
      ],
    ],
  ])('%s', (_, errors, expected) => {
    const members = errors.map((error) => ({ error: errorTextOf(failureOf(error)) }));
    const variants = variantsOf(members);
    expect(variants.map((variant) => [variant.error, variant.members.length])).toEqual(expected);
    // A groupId must find the runs that were counted, from each run alone.
    for (const { pattern, members: counted } of variants)
      expect(members.filter(({ error }) => fitsPattern(error, pattern))).toEqual(counted);
  });

  test("a small call's variant fits the wider one of a large call, so that the two can be joined", () => {
    const variantOf = (errors: string[]) => variantsOf(errors.map((error) => ({ error })))[0];
    const wide = variantOf(many(40, (n) => `Order ${n} of ${nameOf(n)} is late`));
    expect(fitsPattern(variantOf(many(2, (n) => `Order ${n} of acme is late`)).error, wide.pattern)).toBe(true);
  });
});

test('a group says when there was no time to trace its beginning', async () => {
  const groups = [[{}], []].map((members) => ({ summary: 'It failed.', members }));
  expect((await withOrigins({} as never, groups as never, true, 0)).map(({ summary }) => summary)).toEqual([
    'It failed. When it began, and with which build, could not be traced in time.',
    'It failed.',
  ]);
});

test('a hundred large groups hide neither a new fault of their workflow nor an old one of another', () => {
  const outage = range(100).map((n) => ({ code: 'STEP_FAILED', workflowName: 'a', count: 50, firstSeen: 100 + n }));
  const fresh = { ...outage[0], count: 1, firstSeen: 900 };
  const other = { ...fresh, workflowName: 'b', firstSeen: 1 };
  const first = byPriority([...outage, fresh, other] as never).slice(0, 3);
  expect(first).toEqual([outage[0], other, fresh]);
});

test('the text names every group, however much the first ones have to say', () => {
  const variants = range(5).map((n) => ({ error: `${n} `.repeat(200), count: 1, groupId: 'g'.repeat(200) }));
  const groups = range(25).map((n) => ({
    ...{ code: 'STEP_FAILED', cause: 'c', workflowName: `flow-${n}`, summary: 'x'.repeat(600), count: 5, variants },
    ...{ executionIds: [], groupId: null, builds: { counts: [], beganWith: null }, nextActions: [] },
  }));
  const text = groupRows(groups as never, 9000, { namesQueue: false, nextText: () => undefined }).join('\n');
  expect(Buffer.byteLength(text)).toBeLessThan(9000);
  expect(text.match(/flow-\d+/g)).toHaveLength(25);
  expect(text).toContain(`1 × ${variants[4].error.trim()}`);
});
