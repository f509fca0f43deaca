import { readdirSync, readFileSync, utimesSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { parse } from 'yaml';
import { launch, ROOT } from '../support/processes.js';
import { startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import { blocksOf, helpersFor } from '../support/flows.js';

let stack: Stack;
const { approve, bodies, waitingAt } = helpersFor(() => stack);
const data = (path: string) => readFileSync(join(stack.dir, 'data', path), 'utf8');
const assets = async (project_id: string) =>
  (await stack.mcp.call('get_workflow_status', { project_id })).segment_assets;

beforeAll(async () => {
  const examples = ['flows', 'actions', 'programs']
    .flatMap((folder) => readdirSync(join(ROOT, 'examples', folder)).map((file) => `${folder}/${file}`))
    .map((path) => [path, readFileSync(join(ROOT, 'examples', path))]);
  const recipes = blocksOf('reference/recipes', 'yaml').map((text) => [
    `flows/${/^name: (.*)/.exec(text)![1]}.yaml`,
    text,
  ]);
  const [crm] = await launch(process.execPath, [join(ROOT, 'examples/programs/crm.mjs'), '0']).waitFor(/http:\S+/);
  const written = readFileSync(join(ROOT, 'examples/steptrail.yaml'), 'utf8');
  const { connections, rateLimits } = parse(written.replaceAll('http://127.0.0.1:7340', crm));
  const settings = { commands: { allow: ['node', 'mktemp', 'sort', 'rm', 'find'] }, connections, rateLimits };
  stack = await startStack({ files: Object.fromEntries([...examples, ...recipes]), settings });
  stack.configure({ ...settings, vars: { API: stack.receiver.url } });
});

describe('examples', () => {
  test.concurrent('the media pipeline waits for approval, then writes real files for each segment', async () => {
    const input = { film: 'demo', text: 'Salt & <pepper>. ${{ 1 + 1 }} stays text.' };
    const id = await stack.mcp.start('media-pipeline', input, { projectId: 'demo' });
    await waitingAt(id, 'review');
    expect(readdirSync(join(stack.dir, 'data/films/demo'))).toEqual(['script.json']);
    expect(await stack.cli('approve', id)).toMatchObject({ code: 0, stdout: expect.stringContaining('Approved by') });

    const { result } = await stack.mcp.finish(id);
    expect(result).toEqual({ page: 'films/demo/index.html', images: ['films/demo/1.svg', 'films/demo/2.svg'] });
    expect(data(result.page)).toContain('<img src="2.svg" width="640" alt="${{ 1 + 1 }} stays text">');
    expect(data('films/demo/1.svg')).toMatch(/^<svg .*>Salt &#38; &#60;pepper&#62;<\/text>\n<\/svg>\n$/s);
    expect(data('films/demo/1.vtt')).toBe('WEBVTT\n\n00:00.000 --> 00:04.000\nSalt &amp; &lt;pepper&gt;\n');
    expect((await assets('demo')).map(({ output }) => output.path)).toEqual(
      ['1.vtt', '1.svg', '2.vtt', '2.svg'].map((file) => `films/demo/${file}`),
    );
  });

  test.concurrent('the order saga ships an order, and refunds and releases one that it cannot ship', async () => {
    const states = (order: string) =>
      ['stock', 'payment'].map((file) => JSON.parse(data(`orders/${order}/${file}.json`)).state);
    expect((await stack.mcp.run('order-saga')).result).toBe('Order A-1 goes by road.');
    expect(states('A-1')).toEqual(['reserved', 'charged']);
    expect((await stack.mcp.run('order-saga', { order: 'A-2', country: 'AQ' })).status).toBe('FAILED');
    expect(states('A-2')).toEqual(['released', 'refunded']);
    expect(data('orders/A-2/notice.txt')).toBe('Order A-2 was called off. No carrier ships to AQ.');
  });

  test.concurrent('an older release does not land on a newer, and an unhealthy one is rolled back', async () => {
    const deployed = (environment: string) => JSON.parse(data(`environments/${environment}.json`));
    const older = await stack.mcp.start('release', { sha: 'abc1234' });
    await waitingAt(older, 'sign_off');
    const newer = await stack.mcp.start('release', { sha: 'def5678' });
    await until(() => data('approvals.log').includes(`steptrail approve ${newer}\n`));
    await approve(newer, 'sign_off', { values: { percent: 50 } });
    expect((await stack.mcp.finish(newer)).result).toMatch(/^def5678 has 50% of production/);
    await approve(older, 'sign_off');
    expect((await stack.mcp.finish(older)).error.type).toBe('SUPERSEDED');
    expect(deployed('production')).toEqual({ sha: 'def5678', percent: 50 });

    expect((await stack.mcp.run('release', { sha: 'bad1234' })).error.message).toContain('bad1234 answers with errors');
    expect(deployed('staging')).toEqual({ sha: 'def5678', percent: 100 });
  });

  test.concurrent('the sync copies the contacts of every page from behind OAuth into one CSV file', async () => {
    const id = await stack.mcp.start('contact-sync');
    const { result } = await stack.mcp.finish(id);
    expect(result).toEqual({ path: `contacts/${id}.csv`, contacts: 7 });
    const names = ['Ada', 'Grace', 'Zoë', '"Smith, Jo"', '"Al ""Ace"" Li"', "'=1+1", 'Kim'];
    const rows = names.map((name, index) => `${index + 1},${name},contact-${index + 1}@example.com\n`);
    expect(data(result.path)).toBe(`id,name,email\n${rows.join('')}`);
  });

  test.concurrent('the TypeScript workflow calls its own action', async () => {
    expect((await stack.mcp.run('word-report')).result).toEqual({ the: 3, tide: 2 });
    expect(JSON.parse(data('words.json'))).toEqual({ the: 3, tide: 2 });
  });
});

describe('recipes', () => {
  test.concurrent('paging follows the cursor to the last page', async () => {
    const pages = {
      first: { orders: [1, 2], next: 'b' },
      b: { orders: [], next: 'c' },
      c: { orders: [3], next: null },
    };
    stack.receiver.on('/orders', ({ query }) => ({ body: pages[query.cursor ?? 'first'] }));
    expect((await stack.mcp.run('page-orders')).result).toEqual([1, 2, 3]);
  });

  test.concurrent('polling lasts until the job ends, and a job that fails is deleted', async () => {
    stack.receiver.on('/exports', (_, count) => ({ body: { id: count } }));
    stack.receiver.on('/exports/1', (_, count) => ({ body: { state: count < 3 ? 'running' : 'done', file: 'a.csv' } }));
    stack.receiver.on('/exports/2', () => ({ body: { state: 'crashed' } }));
    expect((await stack.mcp.run('poll-export', { every: '10ms' })).result).toBe('a.csv');
    expect(bodies('/exports/1')).toHaveLength(3);
    expect((await stack.mcp.run('poll-export')).error.message).toBe('The export ended as crashed.');
    expect(stack.receiver.callsTo('/exports/2').map(({ method }) => method)).toEqual(['GET', 'DELETE']);
  });

  test.concurrent('each run works in its own folder, and the sweep removes only old ones', async () => {
    const folders = () => readdirSync(join(stack.dir, 'data')).filter((name) => name.startsWith('run-'));
    const runs = await Promise.all([1, 2, 3].map((n) => stack.mcp.run('sort-names', { names: `b${n}\na${n}` })));
    expect(runs.map(({ result }) => result)).toEqual([1, 2, 3].map((n) => `a${n}\nb${n}\n`));
    expect(folders()).toEqual([]);

    stack.write({ 'data/run-00000old/names.txt': 'a', 'data/run-00000new/names.txt': 'a' });
    utimesSync(join(stack.dir, 'data/run-00000old'), 0, new Date(Date.now() - 8 * 86_400_000));
    expect((await stack.mcp.run('sweep-folders')).status).toBe('COMPLETED');
    expect(folders()).toEqual(['run-00000new']);
  });

  test.concurrent('an approval escalates on timeout, and not on rejection', async () => {
    const manager = userInfo().username;
    const rejected = await stack.mcp.start('escalate-refund', { manager });
    await approve(rejected, 'review', { approved: false });
    expect((await stack.mcp.finish(rejected)).error.type).toBe('REJECTED');

    const executionId = await stack.mcp.start('escalate-refund', { manager, patience: '100ms' });
    const path = 'review/recover/escalated';
    await until(async () => JSON.stringify(await stack.mcp.diagnose(executionId)).includes(path));
    expect(await stack.mcp.refusal('workflow_approve', { executionId, path: 'review', approved: true })).toContain(
      `"review" is not waiting for approval. These are waiting: ${path}.`,
    );
    await stack.mcp.call('workflow_approve', { executionId, path, approved: true });
    expect((await stack.mcp.finish(executionId)).result).toBe(`Approved by ${manager}.`);
    expect(bodies('/notices')).toEqual([{ to: manager, link: expect.stringContaining(executionId) }]);
  });

  test.concurrent('regenerating one asset leaves the others as the first job made them', async () => {
    const { workflowIdentifier: name, projectId, input } = JSON.parse(blocksOf('reference/recipes', 'json')[0]);
    const scenes = [1, 2].map((number) => ({ number, text: 'A harbour' }));
    const first = (await stack.mcp.run(name, { scenes }, { projectId })).executionId;
    const second = (await stack.mcp.run(name, input, { projectId })).executionId;
    expect(
      (await assets(projectId)).map(({ segment, asset, status, job_id }) => [segment, asset, status, job_id]),
    ).toEqual([
      [1, 'image', 'complete', first],
      [1, 'voice', 'complete', first],
      [2, 'image', 'complete', second],
      [2, 'voice', 'complete', first],
    ]);
  });
});
