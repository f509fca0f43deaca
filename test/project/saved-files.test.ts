import { join } from 'node:path';
import { readInput } from '../../dist/cli/input.js';
import { loadFlows } from '../../dist/project/flows/index.js';
import { openProject } from '../../dist/project/project.js';
import { cli } from '../support/processes.js';
import { makeProject } from '../support/project.js';

const FILES = {
  'flows/café au lait.yaml': 'name: café\nsteps:\n  - id: a\n    set: |\n      Déjà 😀\n      ${{ vars.WHO }}\n',
  'steptrail.yaml': 'vars:\n  WHO: Zoë\n',
  '.env': 'STEPTRAIL_SECRET_A=clé\nSTEPTRAIL_SECRET_B="two\nlines"\n',
  'my input.json': '{\n  "who": "Zoë"\n}\n',
  'my input.yaml': 'who: Zoë\n',
};
const utf16 = (text: string) => Buffer.from(text, 'utf16le');
const open = (files) => openProject(makeProject(files));

async function contentOf(save: (text: string) => Buffer | string, rename = (name: string) => name) {
  const project = open(
    Object.fromEntries(Object.entries(FILES).map(([name, text]) => [rename(name), Buffer.from(save(text))])),
  );
  const flows = await loadFlows(project);
  const { STEPTRAIL_SECRET_A, STEPTRAIL_SECRET_B } = project.env();
  return {
    version: flows.version('café'),
    set: flows.get('café').definition.steps[0].set,
    vars: project.settings().vars,
    secrets: [STEPTRAIL_SECRET_A, STEPTRAIL_SECRET_B],
    inputs: ['my input.json', 'my input.yaml'].map((name) =>
      JSON.parse(readInput(`@${join(project.dir, rename(name))}`)!),
    ),
  };
}

test.each([
  ['a byte order mark', (text) => `\ufeff${text}`, undefined],
  ['CRLF', (text) => text.replaceAll('\n', '\r\n'), undefined],
  ['CR', (text) => text.replaceAll('\n', '\r'), undefined],
  ["PowerShell's UTF-16", (text) => utf16(`\ufeff${text.replaceAll('\n', '\r\n')}`), undefined],
  ['big-endian UTF-16', (text) => utf16(`\ufeff${text}`).swap16(), undefined],
  ['UTF-16 without a mark', utf16, undefined],
  ['blank lines around', (text) => `\n  \n${text}\n\n`, undefined],
  ['.yml', String, (name) => name.replace('.yaml', '.yml')],
  ['upper-case extensions', String, (name) => name.replace(/\.(yaml|json)$/, (end) => end.toUpperCase())],
])('files saved with %s give the same result', async (_, save, rename) => {
  expect(await contentOf(save, rename)).toEqual({
    version: (await contentOf(String)).version,
    set: 'Déjà 😀\n${{ vars.WHO }}\n',
    vars: { WHO: 'Zoë' },
    secrets: ['clé', 'two\nlines'],
    inputs: [{ who: 'Zoë' }, { who: 'Zoë' }],
  });
});

test('a Windows-1252 file is refused with its name, its line and the fix', async () => {
  const latin = Buffer.from('# one\n# café\n', 'latin1');
  const fix = 'Line 2 is not valid UTF-8. Save the file as UTF-8.';
  expect((await loadFlows(open({ 'flows/a.yaml': latin }))).invalid).toMatchObject([
    { file: 'flows/a.yaml', problems: [{ message: fix }] },
  ]);
  expect(() => open({ 'steptrail.yaml': latin }).settings()).toThrow(`steptrail.yaml: ${fix}`);
  expect(() => open({ '.env': latin }).env()).toThrow(`.env: ${fix}`);
  expect(() => readInput(`@${makeProject({ 'in.yaml': latin })}/in.yaml`)).toThrow(fix);
});

test('.env is read as people type it', () => {
  const lines = [
    'A=pa#ss',
    '   ',
    'export B = two words  # why',
    '\tC=\t3\t',
    "D='a\\n' # kept",
    'E= # none',
    'BARE',
    '#F=6',
  ];
  const env = open({ '.env': lines.join('\n') }).env();
  expect([...'ABCDEF'].map((name) => env[name])).toEqual(['pa#ss', 'two words', '3', 'a\\n', undefined, undefined]);
});

test.each(['B: hunter2', 'B="hunter2', 'B="hunter"2'])('the .env line %s is reported without its value', (line) => {
  expect(() => open({ '.env': `A=1\n${line}\nC=3` }).env()).toThrow(/^\.env:2: This line is not NAME=value[^2]*$/);
});

test.each([
  ['comands: {}', '1:1: Unknown key "comands". Did you mean "commands"?'],
  ['commands: { allow: ffmpeg }', '1:20: "allow" must be a list.'],
  ['http: { allow: [https://a.example] }', '1:17: An entry of "allow" must be a host'],
  ['http: { allow: [*.a.example] }', '1:17: YAML reads *.a.example as an alias'],
  ['mcpServers: { a: { command: x, env: { KEY: } } }', '"KEY" must be text.'],
  ['history: { maxEvents: 50000 }', '1:23: "maxEvents" must be at most 30000.'],
])('the setting %s is reported with its fix', (text, message) => {
  expect(() => open({ 'steptrail.yaml': text }).settings()).toThrow(message);
});

test('--input keeps the digits of a long id, and names what it cannot read', () => {
  const dir = makeProject({ 'empty.json': '' });
  expect(readInput('{"id": 12345678901234567891}')).toBe('{"id": 12345678901234567891}');
  expect(() => readInput(`@${dir}/empty.json`)).toThrow('empty.json is not JSON: it is empty');
  expect(() => readInput('{\n  "a": 1,\n}')).toThrow('on line 3');
  expect(() => readInput(`@${dir}/none.json`)).toThrow('none.json does not exist');
});

test('validate gives file, line and column for each broken file, and for no other', async () => {
  const calling = (name: string, workflow: string) => `name: ${name}\nsteps:\n  - { id: a, workflow: ${workflow} }`;
  const dir = makeProject({
    ...FILES,
    'flows/.#lock.yaml': '[',
    'flows/copy.yaml': 'name: café\nsteps: [{ id: a, set: 1 }]',
    'flows/parent.yaml': calling('parent', 'typo'),
    'flows/self.yaml': calling('self', 'self'),
    'flows/typo.yaml': 'name: typo\nsteps:\n  - { id: a, slep: 1s }',
  });
  const { code, stdout } = await cli(['validate', '--dir', dir]);
  expect(stdout.trim().split('\n').sort()).toEqual([
    'flows/copy.yaml:1:1: The name "café" is taken by flows/café au lait.yaml. Rename one.',
    'flows/parent.yaml:3:24: The child workflow "typo" does not load. Fix it first.',
    'flows/self.yaml:3:24: Child workflows form a cycle: self → self. Use `loop` to repeat.',
    'flows/typo.yaml:3:14: Unknown key "slep". Did you mean "sleep"?',
  ]);
  expect(code).toBe(2);
});
