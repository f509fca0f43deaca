/** What people come to the console to do, and what they meet when things go wrong. */
import { statSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { Project } from '../../dist/project/project.js';
import { revokeToken } from '../../dist/server/auth/tokens.js';
import { startServe, tokenFor, type Serve } from '../server/serving.js';
import { onCleanup } from '../support/cleanup.js';
import { freePort } from '../support/processes.js';
import { gate } from '../support/receiver.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import {
  button,
  panel,
  PHONE,
  reaches,
  row,
  runPath,
  showsStatus,
  showsText,
  signIn,
  startBrowser,
  type Browser,
} from './support.js';

let stack: Stack, serve: Serve, browser: Browser, admin: string, home: string;

beforeAll(async () => {
  [stack, browser] = await Promise.all([
    startStack({
      settings: { commands: { allow: ['node'] } },
      env: { STEPTRAIL_PAYLOAD_STORE: `${process.env.TEST_SCRATCH}/console-payloads` },
    }),
    startBrowser(),
  ]);
  stack.flow('typed', {
    inputs: {
      note: { type: 'string', pattern: '^ok' },
      id: { type: 'integer' },
      tags: { type: 'array', default: [] },
      tier: { enum: ['free', 'paid'], default: 'free' },
      rush: { type: 'boolean', default: false },
      motto: { type: 'string', default: 'two\nlines' },
      suffix: { type: 'string', default: '-x' },
      owner: { type: 'string', default: null },
    },
    steps: [{ id: 'keep', set: '${{ inputs }}' }],
    output: '${{ steps.keep.output }}',
  });
  stack.flow('gated', { steps: [{ id: 'ok', approval: { message: 'Go on?' } }], output: '${{ steps.ok.output }}' });
  admin = await tokenFor(stack.dir, 'admin', 'read,run,approve,operate');
  serve = await startServe(stack);
  home = `${serve.base}/console/`;
});

afterEach(async () => {
  await browser.closePages();
  expect(browser.faults.splice(0)).toEqual([]);
});

test('a run is started, watched, approved on a phone with a corrected field, fails, and is retried to its end', async () => {
  stack.flow('release', {
    inputs: { sha: { type: 'string' } },
    steps: [
      post('build', '/build', { name: 'Build' }),
      {
        id: 'sign_off',
        approval: {
          message: 'Deploy ${{ inputs.sha }}?',
          fields: { percent: { type: 'integer', minimum: 1, maximum: 100, default: 10 } },
        },
      },
      post('deploy', '/deploy', { name: 'Deploy' }, { percent: '${{ steps.sign_off.output.values.percent }}' }),
    ],
    output: '${{ steps.sign_off.output.by }}: ${{ steps.sign_off.output.comment }}',
  });
  const building = gate();
  stack.receiver.on('/build', () => building.opened);
  stack.receiver.on('/deploy', (_, count) => ({ status: count === 1 ? 422 : 200 }));

  const page = await browser.open(`${home}flows/release`, { token: admin });
  await page.getByLabel('sha').fill('9f3c');
  await button(page, 'Start').click();
  await row(page, 'Build').getByRole('img', { name: 'Running' }).waitFor();
  building.open();
  await row(page, 'sign_off').first().getByRole('img', { name: 'Waiting' }).waitFor();

  const approver = await tokenFor(stack.dir, 'release-lead', 'read,approve');
  const phone = await browser.open(`${home}approvals`, { token: approver, viewport: PHONE });
  const card = phone.getByRole('article').filter({ hasText: 'Deploy 9f3c?' });
  expect(await card.getByLabel('percent').inputValue()).toBe('10');
  await card.getByLabel('percent').fill('2.5');
  await card.getByLabel('Comment').fill('Slowly');
  await button(card, 'Approve').click();
  await showsText(card, 'Write a whole number');
  await card.getByLabel('percent').fill('25');
  expect(await phone.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.width);
  await button(card, 'Approve').click();
  await showsText(phone.locator('.toast'), 'Approved by release-lead, who changed percent to 25.');

  await showsStatus(page, 'FAILED');
  await showsText(page.getByRole('region', { name: 'Diagnosis' }), '422');
  await button(page, 'Retry').click();
  await showsText(page.getByRole('dialog'), 'May repeat work');
  expect(stack.receiver.callsTo('/deploy')).toHaveLength(1);
  await button(page.getByRole('dialog'), 'Retry').click();
  await showsStatus(page, 'COMPLETED');
  await showsText(panel(page), 'release-lead: Slowly');
  expect(stack.receiver.callsTo('/deploy').map(({ body }) => body)).toEqual([{ percent: 25 }, { percent: 25 }]);
  expect(stack.receiver.callsTo('/build')).toHaveLength(1);
});

test('an outage is found on the first page, previewed, and recovered as a batch', async () => {
  let isDown = true;
  stack.receiver.on('/bank', () => ({ status: isDown ? 503 : 200 }));
  stack.flow('charge', { steps: [post('pay', '/bank', { retry: { attempts: 1 } })] });
  const ids = (await Promise.all(Array.from({ length: 7 }, () => stack.mcp.run('charge')))).map(
    (run) => run.executionId,
  );
  await until(async () => (await stack.mcp.call('workflow_health', { workflowIdentifier: 'charge' })).faults === 7);

  const page = await browser.open(serve.base, { token: admin });
  const fault = page.getByRole('article').filter({ hasText: 'Step failed · charge' });
  await showsText(fault, '7 runs');
  await button(fault, 'Preview: retry').click();
  await showsText(page.getByRole('dialog'), 'This would act on 7 runs.');
  expect(stack.receiver.callsTo('/bank')).toHaveLength(7);

  isDown = false;
  await button(page, 'Retry: 7 runs').click();
  await showsText(page.getByRole('dialog'), 'Of 7 runs: 7 completed.');
  await button(page, 'Close').click();
  for (const id of ids) expect((await stack.mcp.finish(id)).status).toBe('COMPLETED');
  expect(stack.receiver.callsTo('/bank')).toHaveLength(14);
  await showsText(fault, 'no longer reported');
});

test('a run is retried from a chosen step, with its corrected file', async () => {
  const steps = (path: string) => [post('first', '/first'), post('second', '/second'), post('third', path)];
  stack.receiver.on('/typo', () => ({ status: 404 }));
  const { executionId } = await stack.mcp.run(stack.flow('mended', { steps: steps('/typo') }));
  stack.flow('mended', { steps: steps('/third') });
  const page = await browser.open(home + runPath(executionId), { token: admin });
  await row(page, 'second').click();
  await button(page, 'Retry from step 2').click();
  await page.getByLabel('Use the file as it is now').check();
  await button(page.getByRole('dialog'), 'Retry from step 2').click();
  await showsStatus(page, 'COMPLETED');
  expect(['/first', '/second', '/third'].map((path) => stack.receiver.callsTo(path).length)).toEqual([1, 2, 1]);
});

test('a backoff is ended at a click, and a signal is sent with its input', async () => {
  stack.receiver.on('/flaky', (_, count) => ({ status: count === 1 ? 503 : 200 }));
  const steps = [
    post('ask', '/flaky', { retry: { delay: '1h', maxDelay: '1h' } }),
    { id: 'hear', wait: { signal: 'go' } },
  ];
  const executionId = await stack.mcp.start(stack.flow('nudged', { steps, output: '${{ steps.hear.output }}' }));
  const page = await browser.open(home + runPath(executionId), { token: admin });
  await button(page, 'Retry now').click();
  await button(page, 'Send “go”').click();
  await page.getByRole('dialog').getByLabel('input').fill('{"lane": 2}');
  await button(page.getByRole('dialog'), 'Send “go”').click();
  expect((await stack.mcp.finish(executionId)).result).toEqual({ lane: 2 });
});

test('a child opens in place, its approval is decided from the parent, and the keyboard walks the steps', async () => {
  stack.flow('outer', {
    steps: [
      { id: 'first', set: 'one' },
      { id: 'inner', workflow: 'gated' },
    ],
  });
  const page = await browser.open(home + runPath(await stack.mcp.start('outer')), { token: admin });
  await row(page, 'inner').waitFor();
  await page.getByRole('tree').press('Home');
  await showsText(panel(page), '"one"');
  await page.getByRole('tree').press('End');
  await page.getByRole('tree').press('ArrowRight');
  const childStep = page.locator('[aria-level="2"]').filter({ hasText: 'ok' });
  await childStep.getByRole('img', { name: 'Waiting' }).waitFor();
  await button(page, 'Approve').click();
  await showsStatus(page, 'COMPLETED');
  await childStep.getByRole('img', { name: 'Completed' }).waitFor();
});

test('a run is cancelled, a schedule paused, and a filter kept in the address', async () => {
  const executionId = await stack.mcp.start('gated');
  const page = await browser.open(home + runPath(executionId), { token: admin });
  await button(page, 'Cancel the run').click();
  await button(page.getByRole('dialog'), 'Cancel the run').click();
  await showsStatus(page, 'CANCELED');

  await page.getByRole('link', { name: 'Runs' }).click();
  await page.getByLabel('Status').selectOption('CANCELED');
  expect(page.url()).toBe(`${home}runs?status=CANCELED`);
  await page.reload();
  await showsText(page.locator('tbody'), executionId);
  expect(await page.locator('tbody tr').count()).toBe(1);

  const schedule = { scheduleId: 'yearly', workflowIdentifier: 'gated', cron: '0 0 29 2 *' };
  await stack.mcp.call('workflow_schedule_manage', { action: 'set', ...schedule });
  await page.goto(`${home}flows/gated`);
  await button(page, 'Pause').click();
  await page.locator('[data-status="PAUSED"]').waitFor();
  expect((await stack.mcp.call('workflow_schedule_list')).schedules).toMatchObject([{ paused: true }]);
});

test("replies and flows give a run's page", async () => {
  stack.flow('linked', { steps: [{ id: 'a', set: '${{ execution.consoleUrl }}' }], output: '${{ steps.a.output }}' });
  const executionId = 'orders/2026 Q1/#7 & 50% é?';
  const reply = await fetch(`${serve.base}/api/workflow_execute`, {
    method: 'POST',
    headers: { authorization: `Bearer ${admin}` },
    body: JSON.stringify({ workflowIdentifier: 'linked', executionId, waitForResult: true }),
  }).then((response) => response.json());
  expect(reply.result).toBe(reply.console_url);
  const page = await browser.open(reply.console_url, { token: admin });
  await showsText(page.locator('.run-header'), executionId);
});

test("a running command's log grows on the page", async () => {
  const argv = ['node', '-e', 'let n = 0; setInterval(() => console.error(`frame ${++n}`), 200)'];
  const executionId = await stack.mcp.start(
    stack.flow('renders', { steps: [{ id: 'render', uses: 'command', with: { argv } }] }),
  );
  const page = await browser.open(home + runPath(executionId), { token: admin });
  await row(page, 'render').click();
  const log = panel(page)
    .locator('section', { has: page.getByRole('heading', { name: 'Log' }) })
    .locator('pre');
  const lastFrame = async () => Number(/(\d+)$/.exec(await log.innerText())![1]);
  const first = await lastFrame();
  await until(async () => (await lastFrame()) > first);
  await stack.mcp.call('workflow_execution_stop', { executionId });
});

test('behind a proxy that adds a prefix and the token, nobody signs in', async () => {
  const port = await freePort();
  const publicUrl = `http://localhost:${port}/ops`;
  const own = await startServe(stack, { STEPTRAIL_PUBLIC_URL: publicUrl });
  const proxy = createServer((incoming, outgoing) => {
    if (!incoming.url!.startsWith('/ops/')) return outgoing.writeHead(404).end();
    const headers = { ...incoming.headers, host: new URL(own.base).host, authorization: `Bearer ${admin}` };
    const passed = request(own.base + incoming.url!.slice('/ops'.length), { method: incoming.method, headers });
    passed.on('response', (answer) => answer.pipe(outgoing.writeHead(answer.statusCode!, answer.headers)));
    incoming.pipe(passed.on('error', () => outgoing.destroy()));
  }).listen(port, '127.0.0.1');
  onCleanup(() => proxy.close().closeAllConnections());

  const page = await browser.open(`${publicUrl}/`);
  await page.getByRole('link', { name: 'Flows' }).click();
  await page
    .getByRole('link', { name: /^gated/ })
    .first()
    .click();
  await button(page, 'Start').click();
  await button(page, 'Reject').click();
  await showsStatus(page, 'FAILED');
  expect(page.url()).toContain(`${publicUrl}/console/runs/gated-`);
  expect(await button(page, 'Sign out').count()).toBe(0);
});

describe('bad input', () => {
  test('an unknown run, flow, project or page is said to be so', async () => {
    const page = await browser.open(`${home}runs/nobody`, { token: admin });
    await showsText(page.getByRole('alert'), 'Not found');
    const states = { 'flows/nothing': 'no flow of this name', 'projects/%': 'has no jobs', what: 'no such page' };
    for (const [path, text] of Object.entries(states)) {
      await page.goto(home + path);
      await showsText(page.locator('main'), text);
    }
  });

  test('a form that does not fit says why and keeps what was typed, and then sends it exactly', async () => {
    const page = await browser.open(`${home}flows/typed`, { token: admin });
    await page.getByLabel('note').fill('wrong');
    await page.getByLabel('id', { exact: true }).fill('7');
    await page.getByLabel('tags').fill('[1234567890123456789,');
    await page.getByLabel('tier').selectOption('paid');
    await page.getByLabel('suffix').fill('');
    await button(page, 'Start').click();
    await showsText(page.locator('.problem'), 'This is not JSON');
    await page.getByLabel('tags').fill('[1234567890123456789]');
    await button(page, 'Start').click();
    await showsText(page.locator('.problem'), 'must match the pattern: ^ok');
    await page.getByLabel('note').fill('ok');
    await button(page, 'Start').click();
    await showsStatus(page, 'COMPLETED');
    const { result } = await stack.mcp.finish(page.url().split('/').at(-1)!);
    const typed = { note: 'ok', id: 7, tags: ['1234567890123456789'], tier: 'paid', suffix: '' };
    expect(result).toEqual({ ...typed, rush: false, motto: 'two\nlines', owner: null });
  });

  test('a token that has expired or is revoked asks for another, over what was typed', async () => {
    const executionId = await stack.mcp.start('gated');
    const page = await browser.open(home + runPath(executionId));
    await page.getByLabel('Token', { exact: true }).fill(await tokenFor(stack.dir, 'stale', 'read', 1));
    await button(page, 'Sign in').click();
    await showsText(page.getByRole('alert'), 'The token has expired.');

    await signIn(page, await tokenFor(stack.dir, 'leaver', 'read,approve'));
    await page.getByLabel('Comment').fill('A long thought');
    await revokeToken(new Project(stack.dir), 'leaver');
    await button(page, 'Approve').dispatchEvent('click');
    await showsText(page.getByRole('dialog'), 'The token is revoked.');
    await signIn(page, admin);
    await button(page, 'Approve').click();
    expect((await stack.mcp.finish(executionId)).result).toMatchObject({ by: 'admin', comment: 'A long thought' });

    await button(page, 'Sign out').click();
    await button(page, 'Sign in').waitFor();
    expect(await page.context().cookies()).toEqual([]);
  });

  test('a server that is down is said to be, and the page goes on when it is back', async () => {
    const flags = ['--port', String(await freePort())];
    const own = await startServe(stack, {}, flags);
    const executionId = await stack.mcp.start('gated');
    await reaches(stack.mcp, executionId, 'WAITING_FOR_INPUT');
    const page = await browser.open(`${own.base}/console/${runPath(executionId)}`, { token: admin });
    await page.getByLabel('Comment').fill('Still here');
    await own.running.kill();
    await showsText(page.getByRole('alert'), 'This may be out of date. Steptrail cannot be reached');
    await button(page, 'Approve').click();
    await showsText(page.getByRole('article').getByRole('alert'), 'cannot be reached');

    await startServe(stack, {}, flags);
    await page.getByText('This may be out of date').waitFor({ state: 'detached' });
    await button(page, 'Approve').click();
    await showsStatus(page, 'COMPLETED');
    await showsText(panel(page), 'Still here');
  });

  test('a value of 20 MB shows its start, and downloads whole', async () => {
    stack.receiver.on('/huge', () => ({ body: 'x'.repeat(20_000_000) }));
    stack.flow('huge', { steps: [post('fetch', '/huge')] });
    const { executionId, status } = await stack.mcp.run('huge');
    expect(status).toBe('COMPLETED');
    const page = await browser.open(home + runPath(executionId), { token: admin });
    await row(page, 'fetch').click();
    await showsText(panel(page), 'The first 50 KB of about 20 MB.');
    const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Download all of it').click()]);
    const address = { executionId, ordinal: 1, pointer: '/stepOutput' };
    expect(statSync(await download.path()).size).toBe(
      (await stack.mcp.call('workflow_execution_get_step', address)).totalLength,
    );
  });
});
