/** `dev` as a person uses it: files are saved while it runs. */
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { jest } from '@jest/globals';
import { onCleanup } from '../support/cleanup.js';
import { connectStdio, type Mcp } from '../support/mcp.js';
import { cli, steptrail, type Running } from '../support/processes.js';
import { makeProject, writeFiles, type Files } from '../support/project.js';
import { gate, startReceiver, type Receiver } from '../support/receiver.js';
import { post } from '../support/stack.js';
import { until } from '../support/until.js';

jest.setTimeout(240_000);

const HOOK_SECRET = 'a-secret-that-is-long-enough';

let dir: string;
let dev: Running;
let mcp: Mcp;
let receiver: Receiver;

const write = (files: Files) => writeFiles(dir, files);
const word = (text: string) => ({ 'lib/word.ts': `export const word = '${text}';` });
const action = (imports: string, result: string) => `
  import { defineAction } from 'steptrail/action';
  import { z } from 'zod';
  ${imports}
  export default defineAction({
    input: z.object({ url: z.string().optional() }),
    async run({ url }) {
      if (url) await fetch(url);
      return ${result};
    },
  });
`;
const calling = (name: string, uses: string) => ({
  [`flows/${name}.yaml`]: {
    name,
    inputs: { with: { type: 'object', default: {} } },
    steps: [{ id: 'a', uses, with: '${{ inputs.with }}', retry: { attempts: 1 } }],
    output: '${{ steps.a.output }}',
  },
});
const coded = (before = '') => ({
  'flows/coded.ts': `
    import { condition, defineSignal, setHandler, sleep } from '@temporalio/workflow';
    import { word } from '../lib/word.js';
    export default async function (waits) {
      let isReleased = !waits;
      setHandler(defineSignal('go'), () => void (isReleased = true));
      ${before}
      await condition(() => isReleased, '1d');
      return word;
    }
  `,
});
const resultOf = async (name: string, input?: unknown) => (await mcp.run(name, input)).result;
const noticesOf = async (name: string) =>
  (await mcp.call('workflow_execute', { workflowIdentifier: name })).notices.join();

beforeAll(async () => {
  receiver = await startReceiver();
  dir = makeProject({
    'steptrail.yaml': { vars: { URL: receiver.url } },
    'package.json': { type: 'module', imports: { '#exact': './lib/exact.ts', '#lib/*': { default: './lib/*.ts' } } },
    '.env': `STEPTRAIL_SECRET_HOOK=${HOOK_SECRET}`,
    'actions/say.ts': action("import { word } from '../lib/word';", 'word'),
    ...{ ...word('one'), ...calling('says', 'say'), ...coded() },
  });
  onCleanup(() => cli(['dev', '--stop', '--dir', dir]));
  dev = steptrail(['dev', '--dir', dir, '--port', '0', '--ui-port', '0', '--temporal-port', '0']);
  await dev.waitFor(/Steptrail is up/);
  mcp = await connectStdio(dir);
});

test('a run that starts just after a save gets the new code, and an action in flight finishes on the old', async () => {
  const held = gate();
  receiver.on('/held', () => held.opened);
  const inFlight = await mcp.start('says', { with: { url: `${receiver.url}/held` } });
  await until(() => receiver.callsTo('/held').length === 1);

  write(word('two'));
  expect([await resultOf('says'), await resultOf('coded')]).toEqual(['two', 'two']);
  await dev.waitFor(/Reloaded the worker/);
  // Longer than an action is given when dev stops.
  await delay(4000);
  held.open();
  expect(await mcp.finish(inFlight)).toMatchObject({ status: 'COMPLETED', result: 'one' });
  expect(receiver.callsTo('/held')).toHaveLength(1);
});

test('code that does not load leaves the old at work, and both the terminal and the caller are told', async () => {
  write({ 'lib/word.ts': 'export const word = ;' });
  expect(await noticesOf('says')).toMatch(/still runs the earlier TypeScript[^]*word.ts:1:/);
  expect(await resultOf('says')).toBe('two');
  await dev.waitFor(/still runs the earlier TypeScript/);
  expect((await cli(['run', 'says', '--dir', dir])).stderr).toMatch(/still runs the earlier TypeScript/);

  write({ 'lib/word.ts': "import { hostname } from 'node:os'; export const word = hostname();" });
  expect(await noticesOf('says')).toMatch(/cannot be bundled/);

  // A new file that is broken has no old code to keep, and holds back no other.
  write({ ...word('three'), 'actions/draft.ts': 'export default (' });
  expect(await noticesOf('says')).toBe('');
  expect(await resultOf('coded')).toBe('three');
  await dev.waitFor(/runs without these.*\nactions\/draft.ts/);
  rmSync(join(dir, 'actions/draft.ts'));
});

test('an open run that the new code cannot replay is named, and goes on once the edit is undone', async () => {
  const executionId = await mcp.start('coded', true);
  await until(async () => (await mcp.steps(executionId)).length > 0);
  write(coded('await new Promise(() => undefined);'));
  await dev.waitFor(new RegExp(`${executionId} cannot continue with the new code`));
  write(coded());
  await mcp.call('workflow_interact', { action: 'signal', executionId, name: 'go' });
  expect(await mcp.finish(executionId)).toMatchObject({ status: 'COMPLETED', result: 'three' });
});

test('a new action and imported JSON are loaded, and plain JavaScript is said not to be', async () => {
  const imports = "import data from '../lib/data.json'; import { n } from '../lib/plain.mjs';";
  write({ 'lib/data.json': { n: 1 }, 'lib/plain.mjs': 'export const n = 1;', ...calling('reads', 'read') });
  write({ 'actions/read.ts': action(imports, '[data.n, n]') });
  expect(await resultOf('reads')).toEqual([1, 1]);
  write({ 'lib/data.json': { n: 2 } });
  expect(await resultOf('reads')).toEqual([2, 1]);
  write({ 'lib/plain.mjs': 'export const n = 2;' });
  expect(await noticesOf('reads')).toMatch(/plain.mjs. Restart/);
  rmSync(join(dir, 'actions/read.ts'));
  rmSync(join(dir, 'flows/reads.yaml'));
});

test('a file that is imported by an alias of package.json is followed too', async () => {
  write({ 'lib/exact.ts': 'export const a = 1;', 'lib/starred.ts': 'export const b = 1;' });
  write({
    'actions/alias.ts': action("import { a } from '#exact'; import { b } from '#lib/starred';", '[a, b]'),
    ...calling('aliased', 'alias'),
  });
  expect(await resultOf('aliased')).toEqual([1, 1]);
  write({ 'lib/exact.ts': 'export const a = 2;' });
  expect(await resultOf('aliased')).toEqual([2, 1]);
  write({ 'lib/starred.ts': 'export const b = 2;' });
  expect(await resultOf('aliased')).toEqual([2, 2]);
});

test('a webhook that comes just after a save gets the new code', async () => {
  const on = { webhook: { verify: 'token', secret: '${{ secrets.HOOK }}' } };
  write({ 'flows/hooked.yaml': { ...calling('hooked', 'say')['flows/hooked.yaml'], on }, ...word('hooked') });
  const { origin } = new URL(/MCP, HTTP +(\S+)/.exec(dev.stdout)![1]);
  const headers = { authorization: `Bearer ${HOOK_SECRET}` };
  const response = await fetch(`${origin}/hooks/hooked`, { method: 'POST', headers, body: '{}' });
  const { executionId } = (await response.json()) as { executionId: string };
  expect(await mcp.finish(executionId)).toMatchObject({ result: 'hooked' });
});

test('a run that starts just after an edit is undone never gets that edit', async () => {
  const held = gate();
  receiver.on('/loading', () => held.opened);
  const before = readFileSync(join(dir, 'actions/say.ts'), 'utf8');
  write({ 'actions/say.ts': action(`await fetch('${receiver.url}/loading');`, "'undone'") });
  await until(() => receiver.callsTo('/loading').length > 0);
  write({ 'actions/say.ts': before });
  const started = mcp.start('says');
  // With the load held, nothing but time shows that the start waits for it.
  expect(await Promise.race([started, delay(3000, 'waits')])).toBe('waits');
  held.open();
  expect(await mcp.finish(await started)).toMatchObject({ result: 'hooked' });
});

test('while an edit is slow to load, a start is refused and a stop is not', async () => {
  const held = gate();
  receiver.on('/slow-load', () => held.opened);
  const executionId = await mcp.start('coded', true);
  const before = readFileSync(join(dir, 'actions/say.ts'), 'utf8');
  write({ 'actions/say.ts': action(`await fetch('${receiver.url}/slow-load');`, "'late'") });
  const [started, stopped] = await Promise.all([
    mcp.raw('workflow_execute', { workflowIdentifier: 'says' }),
    mcp.raw('workflow_execution_stop', { executionId }),
  ]);
  held.open();
  expect(started).toMatchObject({ isError: true, content: [{ text: expect.stringContaining('Nothing was done') }] });
  expect(stopped.isError).toBeFalsy();
  expect(await resultOf('says')).toBe('late');
  write({ 'actions/say.ts': before });
});

test('a new rate limit is served, and a changed one holds for the calls that already wait', async () => {
  const rate = (limit: number, per: string) => ({
    'steptrail.yaml': { vars: { URL: receiver.url }, rateLimits: { api: { limit, per } } },
  });
  const steps = [0, 1, 2, 3, 4, 5].map((n) => post(`call${n}`, '/limited', { rateLimit: 'api' }));
  write({ ...rate(1, '1m'), 'flows/limited.yaml': { name: 'limited', steps } });
  const executionId = await mcp.start('limited');
  await until(() => receiver.callsTo('/limited').length > 0);
  await delay(3000);
  expect(receiver.callsTo('/limited').length).toBeLessThan(steps.length);
  write(rate(50, '1s'));
  await until(() => receiver.callsTo('/limited').length === steps.length, 100_000);
  expect((await mcp.finish(executionId)).status).toBe('COMPLETED');
});

test("a flow's schedule fires, outlasts a broken save, and goes with its file", async () => {
  const on = { schedule: [{ id: 'often', every: '1s' }] };
  write({ 'flows/tick.yaml': { name: 'tick', on, steps: [post('a', '/tick')] } });
  await until(() => receiver.callsTo('/tick').length > 0);
  write({ 'flows/tick.yaml': 'name: [' });
  await dev.waitFor(/flows\/tick.yaml:1[^]*Kept the schedule tick.often/);
  rmSync(join(dir, 'flows/tick.yaml'));
  await dev.waitFor(/Removed the schedule tick.often/);
  expect(await mcp.refusal('workflow_schedule_manage', { action: 'pause', scheduleId: 'tick.often' })).toMatch(
    /^NOT_FOUND/,
  );
});

test('stopping dev ends an action that a replaced worker still runs', async () => {
  receiver.on('/forever', () => gate().opened);
  write({ 'flows/forever.yaml': { name: 'forever', steps: [post('a', '/forever')] } });
  await mcp.start('forever');
  await until(() => receiver.callsTo('/forever').length === 1);
  write(word('four'));
  expect(await resultOf('says')).toBe('four');
  expect(await dev.kill('SIGINT')).toBe(0);
  expect(dev.stderr).not.toContain('did not stop cleanly');
});
