import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { parse } from 'yaml';
import { cli, ROOT } from '../support/processes.js';
import { dedent, makeProject, writeFiles } from '../support/project.js';
import { startReceiver } from '../support/receiver.js';

const ORDER = `
  name: order
  inputs: { url: { type: string, default: '' } }
  steps:
    - { id: pause, sleep: 1d }
    - id: charge
      uses: http
      with: { url: '\${{ vars.SHOP }}/charges', body: { cents: 5 } }
      retry: { attempts: 6, delay: 1h }
      recover: { set: recovered }
    - { id: each, forEach: [1], steps: [{ id: inner, set: 1, write: [{ uses: file.write, with: { path: a, content: b } }] }] }
    - { id: ask, if: false, approval: {} }
`;

test("init's test passes, a day's sleep and five retries take seconds, and only `real` makes a call", async () => {
  const receiver = await startReceiver();
  const dir = makeProject();
  await cli(['init'], { cwd: dir });
  writeFiles(dir, {
    'steptrail.yaml': { vars: { SHOP: receiver.url } },
    'flows/order.yaml': ORDER,
    // As Windows saves it.
    'tests/order.yaml': Buffer.from(
      `\ufeff${dedent(`
        flow: order
        cases:
          - name: five retries
            stubs:
              charge: [&down { error: { status: 503 } }, *down, *down, *down, *down, { output: paid }]
              inner/write: { output: null }
            expect: { steps: { pause: { status: COMPLETED }, charge: { attempts: 6, output: paid } } }
          - name: no stub
            stubs: { inner/write: { output: null } }
          - name: another body
            stubs: { charge: real, inner/write: { output: null } }
            expect: { steps: { charge: { with: { body: { cents: 6 } } } } }
      `).replaceAll('\n', '\r\n')}`,
      'utf16le',
    ),
  });
  // A team's own Temporal is never used, so this address is never called.
  const { code, stdout } = await cli(['test'], { cwd: dir, env: { TEMPORAL_ADDRESS: new URL(receiver.url).host } });

  expect(stdout).toMatch(
    /tests\/hello.yaml\n {2}✓ it greets.*\n {2}✓ a write.*\ntests\/order.yaml\n {2}✓ five retries [\d.]+m?s\n/,
  );
  expect(stdout).toMatch(/✗ no stub.*\n {4}tests\/order.yaml:9:5: charge has no stub, so it was not called\./);
  expect(stdout).toMatch(
    /tests\/order.yaml:12:\d+: charge: with.body.cents: expected 6, got 5.\n {4}order — COMPLETED\n +1 ✓ pause/,
  );
  expect(stdout).toMatch(/3 passed, 2 failed.\n$/);
  expect(code).toBe(1);
  expect(receiver.calls.map(({ path }) => path)).toEqual(['/charges']);
  expect(existsSync(join(dir, 'data'))).toBe(false);
});

test('a file with a slip is refused with its line, and no case runs', async () => {
  const withCase = (text: string) => `flow: order\ncases:\n  - name: a\n    ${text}\n`;
  const refused: [text: string, problem: string][] = [
    ['', '1:1: The file is empty.'],
    ['flow: order\ncases: []\n', '2:8: "cases" needs at least one case.'],
    ['flow: order\n', '1:1: "cases" is missing.'],
    ['flow: ordre\ncases: [{ name: a }]\n', '1:7: The project has no flow "ordre". Did you mean "order"?'],
    [withCase('expects: {}'), '4:5: Unknown key "expects". Did you mean "expect"?'],
    [withCase('input: { url: 1 }'), '4:12: input.url must be'],
    [withCase('stubs: { chrage: real }'), '4:14: order has no step "chrage". Did you mean "charge"?'],
    [withCase('stubs: { charge/undo: real }'), '4:14: charge has no step or call "undo".'],
    [withCase('stubs: { "charge[0]": real }'), '4:14: There is no "charge[0]".'],
    [
      withCase('stubs: { inner: real }'),
      '4:14: "inner" is a `set` step, and calls nothing itself. Stub "inner/write".',
    ],
    [
      withCase('stubs: { inner/write: real, each/inner/write: real }'),
      '4:33: "each/inner/write" and "inner/write" name the same step.',
    ],
    [withCase('stubs: { charge: { ouput: 1 } }'), '4:24: Unknown key "ouput". Did you mean "output"?'],
    [withCase('stubs: { charge: [{ error: { staus: 1 } }] }'), '4:34: Unknown key "staus". Did you mean "status"?'],
    [withCase('stubs: { charge: {} }'), '4:22: "charge" needs exactly one of'],
    [withCase('stubs: { charge: fake }'), '4:22: "charge" must be `real`, a map'],
    [
      withCase('approvals: { charge: { approved: true } }'),
      '4:18: "charge" is a `uses` step, and asks for no approval.',
    ],
    [withCase('approvals: { ask: {} }'), '4:23: "approved" is missing.'],
    [withCase('signals: { paid: 1 }'), '4:16: No step waits for the signal "paid".'],
    [withCase('expect: { steps: { nap: { status: NOT_RUN } } }'), '4:24: order has no step "nap".'],
    [withCase('expect: { steps: { charge: {} } }'), '4:32: "charge" expects nothing.'],
    [withCase('expect: { steps: { each: { status: NOT_RUN } } }'), '4:24: "each" holds steps'],
    [`${withCase('')}  - name: a\n`, '5:11: An earlier case has this name.'],
  ];
  const dir = makeProject({
    'steptrail.yaml': { vars: { SHOP: '' } },
    'flows/order.yaml': ORDER,
    ...Object.fromEntries(refused.map(([text], index) => [`tests/${index}.yaml`, text])),
  });
  const { code, stdout, stderr } = await cli(['test'], { cwd: dir });
  expect(
    refused.filter(([, problem], index) => !stderr.includes(`tests/${index}.yaml:${problem}`)).length && stderr,
  ).toBe(0);
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });

  writeFiles(dir, { 'good.yaml': withCase('') });
  expect(await cli(['test', 'good.yaml', '--case', 'b'], { cwd: dir })).toMatchObject({
    code: 2,
    stderr: 'INVALID_INPUT: No case has "b" in its name.\n',
  });
  expect(await cli(['test'], { cwd: makeProject() })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('has no YAML file'),
  });
});

test('the editor schemas take the files that ship, and mark a slip', () => {
  const read = (path: string) => readFileSync(ROOT + path, 'utf8');
  const fitting = (schema: string) => new Ajv({ strict: false, logger: false }).compile(JSON.parse(read(schema)));
  const [isTest, isSettings] = [fitting('test.schema.json'), fitting('steptrail.schema.json')];
  for (const project of ['starter', 'examples']) {
    expect(isSettings(parse(read(`${project}/steptrail.yaml`))) || isSettings.errors).toBe(true);
    for (const file of readdirSync(`${ROOT}${project}/tests`))
      expect(isTest(parse(read(`${project}/tests/${file}`), { merge: true })) || isTest.errors).toBe(true);
  }
  expect(isSettings({ vars: null, rateLimits: { shop: { limit: 5, per: '1s' } } })).toBe(true);
  expect(isSettings({ rateLimits: { shop: { limt: 5, per: '1s' } } })).toBe(false);
  expect(isTest({ flow: 'a', cases: [{ name: 'b', stubs: { c: { ouput: 1 } } }] })).toBe(false);
});
