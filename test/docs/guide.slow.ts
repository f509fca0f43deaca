/**
 * Follows each page of the guide: saves its files, runs its commands, and compares what they print with the page.
 *
 * @maxConcurrency 20
 */
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { startModelServer } from '../activities/model/model-server.js';
import { BIN, cli, freePort, NODE_FLAGS, ROOT, type Env } from '../support/processes.js';
import { makeProject } from '../support/project.js';
import { makeNamespace } from '../support/stack.js';
import { GUIDE, read, readBlocks, type Block } from './pages.js';
import { NEW_FOLDER, Terminal } from './terminal.js';

const FIRST = 'docs/first-flow.md';
const OTHERS = GUIDE.filter((page) => page !== FIRST && readBlocks(page).length > 0);
const hasOwnFolder = (page: string) => readBlocks(page).some(({ text }) => NEW_FOLDER.test(text));

let home: string;
let env: Env;
let replacements: Record<string, string>;
let project: Terminal;
let firstFlow: Promise<void>;

/** What the skipped `npm link` and `npm install` commands leave behind. */
function install() {
  for (const folder of ['bin', 'node_modules']) mkdirSync(join(home, folder));
  writeFileSync(
    join(home, 'bin/steptrail'),
    `#!/bin/sh\nexec '${process.execPath}' ${NODE_FLAGS.join(' ')} '${BIN}' "$@"\n`,
    { mode: 0o755 },
  );
  symlinkSync(ROOT, join(home, 'node_modules/steptrail'));
  symlinkSync(`${ROOT}node_modules/@temporalio`, join(home, 'node_modules/@temporalio'));
  env = { PATH: join(home, 'bin') + delimiter + process.env.PATH };
}

/** Stands in for Ollama. It looks the order up, and answers by what the tool gave. */
async function startModel() {
  const server = await startModelServer();
  server.script('Where is my order A-7?', ({ results }) =>
    results.length === 0
      ? { calls: [{ name: 'find_order', args: { id: 'A-7' } }] }
      : { text: JSON.stringify({ urgent: results[0].text.includes('lost') }) },
  );
  return server.models.default.baseUrl;
}

beforeAll(async () => {
  home = makeProject();
  install();
  const port = await freePort();
  replacements = {
    '127.0.0.1:7233': process.env.TEST_ADDRESS!,
    'steptrail dev': `steptrail dev --port ${port} --temporal-port 0 --ui-port 0`,
    // It prints for a person only in a terminal.
    'steptrail watch --for 5s': "script -qefc 'steptrail watch --for 5s' /dev/null",
    7333: String(port),
    7400: String(await freePort()),
    4010: String(await freePort()),
    'http://127.0.0.1:11434/v1': await startModel(),
    qwen3: 'keyless',
    '/path/to/my-flows': join(home, 'my-flows'),
  };
  project = new Terminal(home, env, replacements);

  const blocks = readBlocks(FIRST);
  const dev = blocks.findIndex(({ text }) => text === 'steptrail dev\n');
  await project.follow(blocks.slice(0, dev));
  // Saved before `dev` starts, since new code or rate limits would have it replace its worker under the other pages.
  for (const page of OTHERS.filter((page) => !hasOwnFolder(page)))
    await project.follow(readBlocks(page).filter(({ path }) => path));
  await project.follow([blocks[dev]]);
  firstFlow = project.follow(blocks.slice(dev + 1));
  firstFlow.catch(() => undefined);
});

/** A page with a folder of its own is about an existing Temporal, where it gets a namespace to itself. */
async function open(page: string): Promise<[Terminal, Block[]]> {
  const blocks = readBlocks(page);
  if (!hasOwnFolder(page)) return [new Terminal(project.dir, env, replacements), blocks.filter(({ path }) => !path)];
  const { namespace } = await makeNamespace();
  return [new Terminal(home, { ...env, TEMPORAL_NAMESPACE: namespace }, replacements), blocks];
}

test.concurrent(FIRST, () => firstFlow);

test.concurrent("the README's flow is valid", async () => {
  const dir = makeProject({ 'flows/refund.yaml': readBlocks('README.md').find(({ info }) => info === 'yaml')!.text });
  expect(await cli(['validate', '--dir', dir])).toMatchObject({ code: 0, stdout: expect.stringMatching(/^1 flow/) });
});

test.concurrent.each(OTHERS)('%s', async (page) => {
  // Its cases are for the flow that the first page ends with.
  if (page === 'docs/testing.md') await firstFlow;
  const [terminal, blocks] = await open(page);
  await terminal.follow(blocks);
  if (!terminal.mcp) return;

  const { tools } = await terminal.mcp.client.listTools();
  const named = read(page).match(/(?<=`)(workflow|run)_\w+(?=`)/g)!;
  expect(tools.map(({ name }) => name)).toEqual(expect.arrayContaining(named));
  if (named.includes('run_greet'))
    expect(await terminal.mcp.call('run_greet', { who: 'Ada' })).toMatchObject({ result: 'Hello, Ada.' });
  else expect(await terminal.mcp.status('order-1')).toBe('COMPLETED');
});
