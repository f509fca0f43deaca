/** That a decision lands on the question that was read, under the name that is shown, while others decide too. */
import type { Page } from 'playwright-core';
import { postTool, startAgentStack, type AgentStack } from '../activities/model/agent-stack.js';
import { inOrder } from '../activities/model/model-server.js';
import { startServe, tokenFor } from '../server/serving.js';
import { until } from '../support/until.js';
import { inspect } from './inspect.js';
import { freeze, loseAnswer } from './lost-answers.js';
import {
  button,
  PHONE,
  reaches,
  runPath,
  showsStatus,
  showsText,
  signIn,
  startBrowser,
  type Browser,
} from './support.js';

let stack: AgentStack, browser: Browser, home: string, tokens: Record<string, string>, ana: Page, ben: Page;

const approval = (id: string, message: string, more = {}) => ({ id, approval: { message, ...more } });

beforeAll(async () => {
  [stack, browser] = await Promise.all([startAgentStack(), startBrowser()]);
  stack.flow('expense', {
    inputs: { what: { type: 'string' }, who: { type: 'array', default: ['ana', 'ben'] } },
    steps: [approval('ok', '${{ inputs.what }}', { approvers: '${{ inputs.who }}' })],
    output: '${{ steps.ok.output.by }}',
  });
  tokens = {
    ana: await tokenFor(stack.dir, 'ana', 'read,approve'),
    ben: await tokenFor(stack.dir, 'ben', 'read,approve'),
  };
  home = `${(await startServe(stack)).base}/console/`;
  [ana, ben] = await Promise.all([
    browser.open(`${home}flows`, { token: tokens.ana }),
    browser.open(`${home}flows`, { token: tokens.ben, viewport: PHONE, hasTouch: true }),
  ]);
});

afterEach(async () => {
  await Promise.all([ana, ben].map((page) => page.unrouteAll({ behavior: 'ignoreErrors' })));
  expect(browser.faults.splice(0)).toEqual([]);
});

async function ask(what: string, who?: string[]) {
  const executionId = await stack.mcp.start('expense', { what, who });
  const filter = { workflowId: executionId, status: 'WAITING_FOR_INPUT' };
  await until(async () => (await stack.mcp.call('workflow_execution_list', filter)).executions.length === 1);
  return executionId;
}

const card = (page: Page, text: string | RegExp) =>
  page.getByRole('article').filter({ has: page.locator('.question', { hasText: text }) });
const topOf = (locator) => locator.evaluate((element) => element.getBoundingClientRect().top + scrollY);
const waitsOf = async (executionId: string) => (await stack.mcp.call('workflow_status', { executionId })).waiting_for;

test('mine come first, and no card moves when a colleague decides or another is asked', async () => {
  await ask('laptop 900 EUR', ['ben']);
  const [taxi, car] = [await ask('taxi 12 EUR'), await ask('car 48000 EUR')];
  await Promise.all([ana, ben].map((page) => page.goto(`${home}approvals`)));
  await ana.getByRole('heading', { name: 'Waiting for you (2)' }).waitFor();
  expect(await ana.locator('.question').allTextContents()).toEqual(['taxi 12 EUR', 'car 48000 EUR', 'laptop 900 EUR']);
  expect(await card(ana, 'laptop').getByRole('button').count()).toBe(0);
  const approveCar = button(card(ana, 'car'), 'Approve');
  const top = await topOf(approveCar);
  await button(card(ana, 'taxi'), 'Approve').hover();

  await card(ben, 'taxi').getByLabel('Comment').fill('Take the bus');
  await button(card(ben, 'taxi'), 'Reject').tap();
  await showsText(ben.locator('.toast'), `Rejected by ben. That was “taxi 12 EUR” in ${taxi}.`);
  await ask('lunch 9 EUR');
  await showsText(card(ana, 'taxi'), 'Rejected by ben');
  await showsText(card(ana, 'taxi'), 'Take the bus');
  await card(ana, 'lunch').waitFor();
  expect(await topOf(approveCar)).toBe(top);
  await ana.mouse.down();
  await ana.mouse.up();
  await inspect(ana, 'approvals-decided');
  expect(await waitsOf(car)).toHaveLength(1);
});

test("on a phone the question comes first, and a second tap does not answer the run's next one", async () => {
  const steps = [approval('first', 'Book the room?'), approval('second', 'Buy the hotel?')];
  const executionId = await stack.mcp.start(stack.flow('twice', { steps }));
  await ben.goto(home + runPath(executionId));
  const box = (await button(ben, 'Approve').boundingBox())!;
  expect(box.y).toBeLessThan(await topOf(ben.getByRole('region', { name: 'Diagnosis' })));
  await ben.touchscreen.tap(box.x + 20, box.y + 20);
  await card(ben, 'Buy the hotel?').waitFor();
  await ben.touchscreen.tap(box.x + 20, box.y + 20);
  await showsText(card(ben, 'Book the room?'), 'Approved by ben');
  await button(card(ben, 'Buy the hotel?'), 'Reject').tap();
  await showsStatus(ben, 'FAILED');
});

test('a rejection from a stale tab is said to have come too late', async () => {
  const executionId = await ask('flight 300 EUR');
  await Promise.all([ana, ben].map((page) => page.goto(home + runPath(executionId))));
  await button(ana, 'Reject').waitFor();
  await freeze(ana, 'workflow_diagnose');
  await button(ben, 'Approve').tap();
  await showsStatus(ben, 'COMPLETED');
  await button(ana, 'Reject').click();
  await showsText(ana.getByRole('alert'), 'Your rejection came too late, and does not count. Approved by ben.');
});

test('a decision whose answer was lost may have happened, and the card finds out', async () => {
  await ana.goto(home + runPath(await ask('train 80 EUR')));
  await loseAnswer(ana, 'workflow_approve', { arrives: false });
  await button(ana, 'Approve').click();
  await showsText(ana.getByRole('alert'), 'may still have been recorded. So far the question is still waiting.');
  await loseAnswer(ana, 'workflow_approve');
  await button(ana, 'Approve').click();
  await showsText(card(ana, 'train'), 'No answer came to your approval. This is what was recorded: Approved by ana.');
});

test('a long message is shown to its end before it can be approved', async () => {
  const executionId = await ask(`${'Small print. '.repeat(1500)}And the house.`);
  expect(await waitsOf(executionId)).toMatchObject([{ isCut: true }]);
  await ana.goto(`${home}approvals`);
  await card(ana, 'Small print').waitFor();
  expect(await card(ana, 'And the house.').count()).toBe(1);

  await ana.route('**/api/workflow_status', (route) =>
    route.request().postDataJSON().waitsFrom === undefined ? route.fallback() : undefined,
  );
  await ana.goto(home + runPath(executionId));
  expect(await button(ana, 'Approve').isDisabled()).toBe(true);
  await ana.unrouteAll({ behavior: 'ignoreErrors' });
  await ana.reload();
  await button(card(ana, 'And the house.'), 'Approve').click();
  await showsStatus(ana, 'COMPLETED');
});

test('no part of a question or of a value is turned round or out of sight', async () => {
  const fields = {
    account: { type: 'string', default: '\u202e1234' },
    letter: { type: 'string', default: `Dear Sir,\n${'thank you. '.repeat(30)}\nAnd the house.` },
  };
  const steps = [approval('ok', 'Pay ACME\u202e 9100 EUR?', { fields })];
  const executionId = await stack.mcp.start(stack.flow('turned', { steps, output: '${{ steps.ok.output.values }}' }));
  await ben.goto(home + runPath(executionId));
  expect(await ben.locator('.question').textContent()).toBe('Pay ACME\\u202e 9100 EUR?');
  expect(await ben.getByLabel('account').inputValue()).toBe('"\\u202e1234"');
  const hiddenPixels = await ben.getByLabel('letter').evaluate((box) => {
    // As in a browser that lacks this property.
    box.style.setProperty('field-sizing', 'fixed');
    return box.scrollHeight - box.clientHeight;
  });
  expect(hiddenPixels).toBe(0);
  await button(ben, 'Approve').tap();
  const { result } = await stack.mcp.finish(executionId);
  expect(result).toEqual({ account: fields.account.default, letter: fields.letter.default });
});

test("a run's eleventh approval, and its second child's, are reached and decided", async () => {
  const each = {
    id: 'each',
    forEach: '${{ range(11) }}',
    concurrency: 11,
    steps: [approval('ok', 'Item ${{ item }}?')],
  };
  const child = (id: string) => ({ id, workflow: 'expense', with: { what: `${id} child` } });
  const steps = [{ id: 'all', parallel: [each, child('first'), child('second')] }];
  const executionId = await stack.mcp.start(stack.flow('many', { steps }));
  await ana.goto(home + runPath(executionId));
  await ana.getByRole('heading', { name: 'Waiting for you (13)' }).waitFor();
  await button(card(ana, 'second child'), 'Approve').click();
  await showsText(card(ana, 'second child'), 'Approved by ana');

  await ana.goto(`${home}approvals`);
  await until(async () => (await card(ana, /^Item/).count()) === 11);
  await button(card(ana, /^Item/).last(), 'Approve').click();
  await showsText(card(ana, /^Item/).last(), 'Approved by ana');
  await stack.mcp.call('workflow_execution_stop', { executionId, mode: 'terminate' });
  await showsText(card(ana, /^Item/).first(), 'Nobody decided it, and the run has ended');
});

test('a nested value is shown field by field, and only what was corrected changes', async () => {
  const line = { type: 'object', properties: { sku: { type: 'string' }, price: { type: 'number', title: 'Price' } } };
  const refund = {
    type: 'object',
    title: 'Refund',
    properties: { order: { type: 'string' }, lines: { type: 'array', title: 'Lines', items: line } },
    default: {
      order: 'A-7',
      lines: [
        { sku: 'lamp', price: 1.125 },
        { sku: 'desk', price: 400 },
      ],
    },
  };
  const flow = {
    steps: [approval('ok', 'Refund this?', { fields: { refund } })],
    output: '${{ steps.ok.output.values }}',
  };
  const executionId = await stack.mcp.start(stack.flow('refunds', flow));
  await ana.goto(home + runPath(executionId));
  await ana.getByLabel('Price').last().fill('40');
  await inspect(ana, 'approval-nested');
  await button(ana, 'Approve').click();
  await showsText(card(ana, 'Refund this?'), 'Approved by ana, who changed Refund to');
  const lines = [
    { sku: 'lamp', price: 1.125 },
    { sku: 'desk', price: 40 },
  ];
  expect((await stack.mcp.finish(executionId)).result).toEqual({ refund: { order: 'A-7', lines } });
});

test("an agent's call is shown argument by argument, and is made as it was corrected", async () => {
  const cents = { type: 'integer', title: 'Cents', maximum: 50000 };
  const properties = { order: { type: 'string' }, cents, note: { type: 'string' }, notify: { type: 'boolean' } };
  const input = { type: 'object', properties, required: ['order', 'cents'] };
  const calls = ['A-7', 'B-9'].map((order) => ({ name: 'refund', args: { order, cents: 40000 } }));
  const tools = [{ ...postTool('refund', '/refund', input), approval: true }];
  const { id } = await stack.startAgent('clerk', inOrder({ calls }, { text: 'Done.' }), { tools });
  await ana.goto(home + runPath(id));
  const [first, second] = [card(ana, 'A-7'), card(ana, 'B-9')];
  await first.getByLabel('Cents').fill('60000');
  await button(first, 'Approve').click();
  await showsText(first.locator('.problem'), 'This must be at most 50000.');
  await first.getByLabel('Cents').fill('500');
  await button(first, 'Approve').click();
  await showsText(first, 'Approved by ana, who changed Cents to 500.');
  await inspect(ana, 'approval-of-tool');
  await button(second, 'Reject').click();
  await showsStatus(ana, 'COMPLETED');
  await showsText(second, 'Rejected by ana.');
  expect(stack.receiver.callsTo('/refund').map(({ body }) => body)).toEqual([{ order: 'A-7', cents: 500 }]);
});

test('after a sign-in in a second tab, the first decides nothing under the name that it does not show', async () => {
  const executionId = await ask('dinner 60 EUR');
  await reaches(stack.mcp, executionId, 'WAITING_FOR_INPUT');
  await ana.goto(`${home}approvals`);
  await card(ana, 'dinner').waitFor();
  await Promise.all([freeze(ana, 'workflow_execution_list'), freeze(ana, 'workflow_status')]);
  const second = await ana.context().newPage();
  await second.goto(`${home}flows`);
  await button(second, 'Sign out').click();
  await signIn(second, tokens.ben);
  await second.close();

  const refused = ana.waitForResponse('**/api/workflow_approve');
  await button(card(ana, 'dinner'), 'Approve').dispatchEvent('click');
  expect((await refused).status()).toBe(401);
  await showsText(ana.getByRole('dialog'), 'now signed in as ben');
  await button(ana, 'Continue as ben').waitFor();
  await inspect(ana, 'other-sign-in');
  await button(ana, 'Continue as ben').click();
  await showsText(ana.locator('.who'), 'ben');
  await button(card(ana, 'dinner'), 'Approve').click();
  expect((await stack.mcp.finish(executionId)).result).toBe('ben');
});
