/** That a dialog shows the plan, and says truly what came of its call. */
import type { Page } from 'playwright-core';
import { startServe } from '../server/serving.js';
import { gate } from '../support/receiver.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import { inspect } from './inspect.js';
import { loseAnswer } from './lost-answers.js';
import { button, panel, reaches, row, runPath, showsStatus, showsText, startBrowser, type Browser } from './support.js';

let stack: Stack, browser: Browser, home: string, page: Page;

beforeAll(async () => {
  [stack, browser] = await Promise.all([startStack(), startBrowser()]);
  home = `${(await startServe(stack)).base}/console/`;
  page = await browser.open(`${home}flows`);
});

afterEach(async () => {
  await page.unrouteAll({ behavior: 'ignoreErrors' });
  expect(browser.faults.splice(0)).toEqual([]);
});

const dialog = () => page.getByRole('dialog');
const part = (title: string) => dialog().locator('section', { hasText: title });
const count = (path: string) => stack.receiver.callsTo(path).length;
const FOR_AGENTS = /workflow_[a-z]|fromStep|atMost|groupId|useLatest|runId|accept \[|_finished_|parent_went_on/;

test('the retry of a step names an earlier one that runs again, and finds out when its answer is lost', async () => {
  stack.receiver.on('/ship', (_, calls) => ({ status: calls === 1 ? 402 : 200 }));
  const steps = [
    post('check', '/check'),
    post('charge', '/charge', { undo: { set: 'refunded' } }),
    post('ship', '/ship'),
  ];
  const { executionId } = await stack.mcp.run(stack.flow('order', { steps }));
  await page.goto(home + runPath(executionId));
  await button(page, 'Retry this step').click();
  await showsText(part('Finished steps that run again (1)'), 'Step 2: charge');
  await showsText(part('Unfinished steps that are tried again (1)'), 'Step 3: ship');
  await showsText(dialog(), '1 finished step is kept.');
  expect(await page.locator('main').innerText()).not.toMatch(FOR_AGENTS);
  await inspect(page, 'retry-plan');

  await loseAnswer(page, 'workflow_execution_retry', { arrives: false });
  await button(dialog(), 'Retry this step').click();
  await showsText(dialog(), 'This may still have happened. So far there is no sign that it did.');
  await loseAnswer(page, 'workflow_execution_retry');
  await button(dialog(), 'Retry this step').click();
  await showsText(dialog(), 'No answer came, but a new run has begun.');
  expect(await dialog().getByRole('button').allTextContents()).toEqual(['Close']);
  await stack.mcp.finish(executionId);
  expect(['/check', '/charge', '/ship'].map(count)).toEqual([1, 2, 2]);
});

test('a payment that was cut off is sent again with the key that it had', async () => {
  const held = gate();
  stack.receiver.on('/wire', () => held.opened);
  const executionId = await stack.mcp.start(stack.flow('wires', { steps: [post('wire', '/wire')] }));
  await until(() => count('/wire') === 1);
  await stack.mcp.call('workflow_execution_stop', { executionId, mode: 'terminate' });
  held.open();
  await page.goto(home + runPath(executionId));
  await row(page, 'wire').first().click();
  await panel(page)
    .getByRole('button', { name: /^Retry/ })
    .click();
  await dialog()
    .getByRole('button', { name: /^Retry/ })
    .click();
  await showsStatus(page, 'COMPLETED');
  const [first, ...later] = stack.receiver.callsTo('/wire').map(({ key }) => key);
  expect(later).toEqual([first]);
});

test('so is one that a plan has no room to list', async () => {
  const held = gate();
  stack.receiver.on('/wage', () => held.opened);
  const each = { id: 'each', forEach: '${{ range(52) }}', concurrency: 52, steps: [post('wage', '/wage')] };
  const executionId = await stack.mcp.start(stack.flow('wages', { steps: [each] }));
  await until(async () => (await stack.mcp.call('workflow_execution_get_steps', { executionId })).totalSteps === 52);
  await stack.mcp.call('workflow_execution_stop', { executionId, mode: 'terminate' });
  held.open();
  await page.goto(`${home}${runPath(executionId)}?step=52`);
  await button(panel(page), 'Retry this step and 51 other steps').waitFor();
});

test('a failed item is offered alone', async () => {
  stack.receiver.on('/mail', ({ body }, calls) => ({ status: body.to === 1 && calls <= 3 ? 400 : 200 }));
  const steps = [post('bill', '/bill'), post('mail', '/mail', { continueOnError: true }, { to: '${{ item }}' })];
  const each = { id: 'each', forEach: '${{ range(3) }}', concurrency: 1, steps };
  const { executionId } = await stack.mcp.run(stack.flow('mails', { steps: [each] }));
  await page.goto(home + runPath(executionId));
  await row(page, 'mail')
    .filter({ has: page.getByRole('img', { name: 'Failed' }) })
    .first()
    .click();
  await button(panel(page), 'Retry this item').click();
  expect(
    await panel(page)
      .getByRole('button', { name: /Retry from/ })
      .count(),
  ).toBe(0);
  await button(dialog(), 'Retry this item').click();
  await showsText(page.locator('.toast'), `Sent: Retry this item, for ${executionId}.`);
  await stack.mcp.finish(executionId);
  expect([count('/bill'), stack.receiver.callsTo('/mail').map(({ body }) => body.to)]).toEqual([3, [0, 1, 2, 1]]);
});

test('a retry that would be refused is not offered', async () => {
  const child = stack.flow('pays', { steps: [post('pay', '/pay')] });
  const steps = [
    { id: 'ok', approval: { message: 'Pay?' } },
    { id: 'child', workflow: child },
  ];
  const executionId = await stack.mcp.start(stack.flow('guarded', { steps }));
  await reaches(stack.mcp, executionId, 'WAITING_FOR_INPUT');
  await stack.mcp.call('workflow_approve', { executionId, path: 'ok', approved: true });
  await stack.mcp.finish(executionId);
  await page.goto(home + runPath(`${executionId}/child`));
  await row(page, 'pay').first().click();
  await showsText(panel(page), 'There is no retry from this step.');
  expect(await panel(page).innerText()).toContain(`Retry "${executionId}" from step`);
  expect(await panel(page).getByRole('button', { name: /Retry/ }).count()).toBe(0);
});

test("a stop shows what it undoes and what stands, in children too, and its dialog ends with the browser's Back", async () => {
  const undo = (path: string) => ({ undo: { uses: 'http', with: post('', path).with } });
  const child = stack.flow('packs', { steps: [post('box', '/box', undo('/unbox')), { id: 'rest', sleep: '1h' }] });
  const steps = [post('hold', '/hold', undo('/release')), post('notify', '/notify'), { id: 'pack', workflow: child }];
  const executionId = await stack.mcp.start(stack.flow('books', { steps }));
  await reaches(stack.mcp, executionId, 'WAITING_FOR_TIMER');
  await page.goto(`${home}runs`);
  await page
    .locator(`a[href$="${runPath(executionId)}"]`)
    .first()
    .click();
  await button(page, 'Terminate').click();
  await showsText(part('does not undo (3)'), 'hold');
  await page.goBack();
  await dialog().waitFor({ state: 'detached' });

  await page.goForward();
  await button(page, 'Cancel the run').click();
  await showsText(part('Open steps that are stopped (2)'), `rest in the child ${executionId}/pack`);
  await showsText(part('Finished steps that are undone (2)'), 'box');
  await showsText(part('does not undo (1)'), 'notify');
  await inspect(page, 'stop-plan');
  await loseAnswer(page, 'workflow_execution_stop');
  await button(dialog(), 'Cancel the run').click();
  await showsText(dialog(), 'No answer came, but the run has');
  await showsStatus(page, 'CANCELED');
  expect(['/unbox', '/release'].map(count)).toEqual([1, 1]);
});

test('a button that has come under a resting pointer does not take its click', async () => {
  const executionId = await stack.mcp.start(stack.flow('rests', { steps: [{ id: 'a', sleep: '1h' }] }));
  await reaches(stack.mcp, executionId, 'WAITING_FOR_TIMER');
  await page.goto(home + runPath(executionId));
  const [opens, confirms] = [button(page.locator('.run-header'), 'Terminate'), button(dialog(), 'Terminate')];
  await opens.press('Enter');
  const box = (await confirms.boundingBox())!;
  await button(dialog(), 'Go back').click();
  await dialog().waitFor({ state: 'detached' });
  await page.mouse.move(box.x + 10, box.y + 10);
  await opens.press('Enter');
  await confirms.waitFor();
  await page.mouse.down();
  await page.mouse.up();
  await showsText(page.locator('.toast'), 'that click did nothing');
  expect((await stack.mcp.call('workflow_status', { executionId })).status).toBe('RUNNING');
  await confirms.click();
  await showsStatus(page, 'TERMINATED');
});

test("a schedule's pause whose answer was lost may have happened, and the page finds out", async () => {
  const workflowIdentifier = stack.flow('leaps', { steps: [{ id: 'a', set: 1 }] });
  const schedule = { scheduleId: 'leap-day', workflowIdentifier, cron: '0 0 29 2 *' };
  await stack.mcp.call('workflow_schedule_manage', { action: 'set', ...schedule });
  await page.goto(`${home}flows/leaps`);
  await loseAnswer(page, 'workflow_schedule_manage');
  await button(page, 'Pause').click();
  await showsText(page.getByRole('alert'), 'This may still have happened.');
  await page.locator('[data-status="PAUSED"]').waitFor();
});

test('a task queue is told in words', async () => {
  await page.goto(home + runPath(await stack.mcp.start('anything', undefined, { taskQueue: 'nobody-home' })));
  await button(page, 'See the task queue').click();
  await showsText(part('Workflow tasks'), 'No worker has asked for one');
  expect(await dialog().innerText()).not.toMatch(/[{}]|inUse/);
  await inspect(page, 'queue');
});

describe('a batch', () => {
  /** Opens the preview for three runs that have failed, and that fail for as long as the receiver refuses. */
  async function previewOf(name: string) {
    stack.receiver.on(`/${name}`, () => ({ status: 402 }));
    stack.flow(name, { steps: [post('hold', '/held', { undo: { set: 1 } }), post('pay', `/${name}`)] });
    await Promise.all([1, 2, 3].map(() => stack.mcp.run(name)));
    await until(async () => (await stack.mcp.call('workflow_health', { workflowIdentifier: name })).faults === 3);
    await page.goto(`${home}flows`);
    await page.getByRole('link', { name: /^Overview/ }).click();
    await button(page.getByRole('article').filter({ hasText: `· ${name}` }), 'Preview: retry').click();
    await showsText(part('Finished steps that run again'), 'hold in 3 runs');
    await showsText(part('Unfinished steps'), 'pay in 3 runs');
  }

  /** Holds the call that acts, until the gate is opened. */
  async function holdBatch() {
    const held = gate();
    await page.route('**/api/workflow_batch', (route) => held.opened.then(() => route.fallback()));
    await button(dialog(), 'Retry: 3 runs').click();
    await button(dialog(), 'Working…').waitFor();
    return held;
  }

  test('cannot be closed while it runs, and says that its runs failed again', async () => {
    await previewOf('dunning');
    expect(await dialog().innerText()).not.toMatch(FOR_AGENTS);
    await inspect(page, 'batch-plan');
    const held = await holdBatch();
    expect(await button(dialog(), 'Go back').isDisabled()).toBe(true);
    await page.keyboard.press('Escape');
    held.open();
    await showsText(dialog(), 'Of 3 runs: 3 failed again.');
    await showsText(part('Their errors (1)'), '3 runs: POST');
    await inspect(page, 'batch-outcome');
  });

  test('whose answer was lost finds out how far it got', async () => {
    await previewOf('payout');
    stack.receiver.on('/payout', () => ({}));
    await loseAnswer(page, 'workflow_batch');
    await button(dialog(), 'Retry: 3 runs').click();
    await showsText(dialog(), 'the batch may have run');
    await showsText(dialog(), 'Of 3 runs: 3 completed.');
    expect([await dialog().getByRole('button').allTextContents(), count('/payout')]).toEqual([['Close'], 6]);
  });

  test('that would use up a second attempt is not offered again after a lost answer', async () => {
    stack.receiver.on('/poll', () => ({ status: 503 }));
    stack.flow('polls', { steps: [post('poll', '/poll', { retry: { attempts: 9, delay: '1h', maxDelay: '1h' } })] });
    await Promise.all([1, 2].map(() => stack.mcp.start('polls')));
    await until(async () => (await stack.mcp.call('workflow_health', { workflowIdentifier: 'polls' })).faults === 2);
    await page.goto(home);
    await button(page.getByRole('article').filter({ hasText: '· polls' }), 'Preview: retry now').click();
    await loseAnswer(page, 'workflow_batch');
    await button(dialog(), 'Retry now: 2 runs').click();
    await showsText(dialog(), 'How far it got is not known.');
    await showsText(dialog(), 'Of 2 runs: 2 still failing.');
    expect(await dialog().getByRole('button').allTextContents()).toEqual(['Close']);
  });

  test("that the browser's Back has left still tells its result", async () => {
    await previewOf('renewal');
    const held = await holdBatch();
    await page.goBack();
    await dialog().waitFor({ state: 'detached' });
    held.open();
    await showsText(page.locator('.toast'), 'Sent: Retry, for 3 runs.');
  });
});
