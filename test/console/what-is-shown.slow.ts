/** That a button acts once, on the run and with the values that are shown, and that a page says when it is not current. */
import { startServe, type Serve } from '../server/serving.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import { showApp } from './app-host.js';
import { button, reaches, runPath, showsStatus, showsText, startBrowser, type Browser } from './support.js';

let stack: Stack, serve: Serve, browser: Browser, home: string;

beforeAll(async () => {
  [stack, browser] = await Promise.all([startStack(), startBrowser()]);
  stack.flow('breaks', { steps: [{ id: 'a', fail: 'the shelf is empty' }] });
  serve = await startServe(stack);
  home = `${serve.base}/console/`;
});

afterEach(async () => {
  await browser.closePages();
  expect(browser.faults.splice(0)).toEqual([]);
});

test('the second click of a double click does not confirm the dialog that the first opened', async () => {
  const executionId = await stack.mcp.start(stack.flow('sleeps', { steps: [{ id: 'a', sleep: '1h' }] }));
  const page = await browser.open(home + runPath(executionId));
  const stops: string[] = [];
  page.on('request', (request) => {
    if (request.url().endsWith('_stop') && !request.postDataJSON().dryRun) stops.push(request.postDataJSON().mode);
  });
  await button(page, 'Terminate').click();
  await button(page.getByRole('dialog'), 'Terminate').dispatchEvent('click', { detail: 2 });
  await button(page, 'Go back').click();
  await button(page, 'Cancel the run').click();
  await button(page.getByRole('dialog'), 'Cancel the run').click();
  await showsStatus(page, 'CANCELED');
  expect(stops).toEqual(['cancel']);
});

test("an earlier run's page offers no retry, and links to the latest", async () => {
  const { executionId } = await stack.mcp.run('breaks');
  const { run_id: runId } = await stack.mcp.call('workflow_status', { executionId });
  await stack.mcp.call('workflow_execution_retry', { executionId });
  const page = await browser.open(`${home}${runPath(executionId)}?run=${runId}`);
  const diagnosis = page.getByRole('region', { name: 'Diagnosis' });
  await showsText(diagnosis, 'the execution has a later run');
  expect(await diagnosis.getByRole('button').count()).toBe(0);
  await diagnosis.getByRole('link', { name: executionId }).click();
  await button(diagnosis, 'Retry').waitFor();
});

test('a retry with a hazard waits until its box is ticked, and a stale Terminate spares the newer run', async () => {
  stack.receiver.on('/card', (_, count) => ({ status: count === 1 ? 402 : 200 }));
  const card = stack.flow('card', { steps: [post('charge', '/card'), { id: 'rest', sleep: '1h' }] });
  const parent = await stack.mcp.run(
    stack.flow('fallback', { steps: [{ id: 'card', workflow: card, continueOnError: true }] }),
  );
  const executionId = `${parent.executionId}/card`;
  const page = await browser.open(home + runPath(executionId));
  await button(page.getByRole('region', { name: 'Diagnosis' }), 'Retry').click();
  const dialog = page.getByRole('dialog');
  const box = dialog.getByRole('checkbox', { name: /Accept this hazard.*completed without it/ });
  await box.waitFor();
  expect(await button(dialog, 'Retry').isDisabled()).toBe(true);
  await box.check();
  await button(dialog, 'Retry').click();
  await until(() => stack.receiver.callsTo('/card').length === 2);

  await button(page.locator('.run-header'), 'Terminate').click();
  await button(dialog, 'Terminate').waitFor();
  await stack.mcp.call('workflow_execution_stop', { executionId, mode: 'terminate' });
  await stack.mcp.call('workflow_execution_retry', { executionId, accept: ['parent_went_on'] });
  await button(dialog, 'Terminate').click();
  await showsText(dialog.getByRole('alert'), 'has been retried, reset or started anew');
  expect(await stack.mcp.status(executionId)).toBe('RUNNING');
});

test('a stale write has a button for each choice, and the rows say what was undone and in which retry', async () => {
  stack.receiver.on('/hold', (_, count) => ({ body: { id: count } }));
  stack.receiver.on('/ship', (_, count) => ({ status: count === 1 ? 402 : 200 }));
  const steps = [
    post('hold', '/hold', { undo: { set: 'released' } }),
    post('label', '/label', {}, { hold: '${{ steps.hold.output.body.id }}' }),
    post('ship', '/ship'),
  ];
  const { executionId } = await stack.mcp.run(stack.flow('ships', { steps }));
  await stack.mcp.call('workflow_execution_retry', { executionId });
  const page = await browser.open(home + runPath(executionId));
  await button(page, 'Retry, keeping label').waitFor();
  await page.getByRole('treeitem', { name: /hold.*retry 1.*undone/ }).waitFor();
  await button(page, 'Retry, repeating label').click();
  await showsText(page.getByRole('dialog'), 'Step 2: label');
  await button(page.getByRole('dialog'), 'Retry, repeating label').click();
  await showsStatus(page, 'COMPLETED');
  expect(stack.receiver.callsTo('/label').map(({ body }) => body.hold)).toEqual([1, 3]);
});

test('a long number in an approval keeps its digits, or is refused with the reason', async () => {
  const fields = { account: { type: 'integer' }, limits: { type: 'array' } };
  const executionId = await stack.mcp.start(
    stack.flow('asks', {
      steps: [{ id: 'ok', approval: { message: 'Pay?', fields } }],
      output: '${{ steps.ok.output.values }}',
    }),
  );
  const page = await browser.open(home + runPath(executionId));
  await page.getByLabel('account').fill('12345678901234567890');
  await page.getByLabel('limits').fill('[1e999, 12345678901234567890]');
  await button(page, 'Approve').click();
  await showsText(page.locator('.problem'), 'This has more digits than a number can hold.');
  await page.getByLabel('account').fill('7');
  await button(page, 'Approve').click();
  await showsStatus(page, 'COMPLETED');
  const { result } = await stack.mcp.finish(executionId);
  expect(result).toEqual({ account: 7, limits: ['1e999', '12345678901234567890'] });
});

test('a page that has fallen behind does not answer a question that it has not shown', async () => {
  const ask = (message: string) => stack.flow('reworded', { steps: [{ id: 'ok', approval: { message } }] });
  const executionId = await stack.mcp.start(ask('Pay 10?'));
  const page = await browser.open(`${home}approvals`);
  const card = page.getByRole('article').filter({ hasText: 'Pay 10?' });
  await card.waitFor();
  await page.route('**/api/workflow_execution_list', () => undefined);

  await stack.mcp.call('workflow_execution_stop', { executionId, mode: 'terminate' });
  ask('Pay 9,000?');
  await stack.mcp.call('workflow_execution_retry', { executionId, useLatestDefinition: true });
  await until(async () => (await stack.mcp.diagnose(executionId)).summary.includes('Pay 9,000?'));
  await button(card, 'Approve').click();
  await showsText(card.getByRole('alert'), 'does not count. This question no longer waits. The step has asked again');
  expect((await stack.mcp.steps(executionId)).at(-1).status).toBe('WAITING');
});

test('a scan of several calls no longer says that runs remain once it has ended', async () => {
  for (let count = 0; count < 3; count++) await stack.mcp.run('breaks');
  const page = await browser.open('about:blank');
  let calls = 0;
  await page.route('**/api/workflow_health', (route) => {
    calls++;
    return route.continue({ postData: JSON.stringify({ ...route.request().postDataJSON(), limit: 1 }) });
  });
  await page.goto(home);
  await showsText(page.getByRole('article'), 'Step failed · breaks');
  await page.getByText('to examine…').waitFor({ state: 'detached' });
  expect(calls).toBeGreaterThan(1);
  expect(await page.getByText('remain to be examined').count()).toBe(0);
});

test('an App that has stopped following a closed run says as of when, and reads it again', async () => {
  stack.receiver.on('/once', (_, count) => ({ status: count === 1 ? 402 : 200 }));
  const { executionId } = await stack.mcp.run(stack.flow('second-try', { steps: [post('pay', '/once')] }));
  const { app } = await showApp(await browser.open('about:blank'), stack.mcp, 'workflow_diagnose', { executionId });
  await showsText(app.locator('.run-header'), 'As of');
  await stack.mcp.call('workflow_execution_retry', { executionId });
  await reaches(stack.mcp, executionId, 'COMPLETED');
  await button(app, 'Read again').click();
  await showsStatus(app, 'COMPLETED');
});
