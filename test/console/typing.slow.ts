/** That what is typed into a form is what runs. */
import { startServe } from '../server/serving.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { inspect } from './inspect.js';
import { loseAnswer } from './lost-answers.js';
import { button, showsStatus, showsText, startBrowser, type Browser } from './support.js';

let stack: Stack, english: Browser, german: Browser, home: string;

beforeAll(async () => {
  [stack, english, german] = await Promise.all([startStack(), startBrowser('en-US'), startBrowser('de')]);
  stack.flow('pay', {
    inputs: { amount: { type: 'number', title: 'Amount' } },
    steps: [post('pay', '/pay', {}, { amount: '${{ inputs.amount }}' })],
    output: '${{ inputs.amount }}',
  });
  stack.flow('invoice', {
    inputs: {
      payee: { type: 'string', title: 'Payee', description: 'As on the invoice.' },
      account: { type: 'integer', title: 'Account' },
      due: { type: 'string', format: 'date', title: 'Due on', default: null },
      sendAt: { type: 'string', format: 'date-time', title: 'Send at' },
      prices: { type: 'array', title: 'Prices', items: { type: 'number', minimum: 1 } },
      extra: { type: 'array', default: [] },
      memo: { type: ['string', 'null'], title: 'Memo' },
      mail: { type: 'string', format: 'email', title: 'Receipt to' },
    },
    steps: [{ id: 'keep', set: 1 }],
    output: '${{ inputs }}',
  });
  home = `${(await startServe(stack)).base}/console/`;
});

afterEach(async () => {
  await Promise.all([english.closePages(), german.closePages()]);
  expect([...english.faults.splice(0), ...german.faults.splice(0)]).toEqual([]);
});

/** Waits until the line under a field says so. */
const says = (page, label: string, text: string) =>
  showsText(page.locator('.field', { has: page.getByLabel(label, { exact: true }) }).locator('.reading'), text);

async function resultOf(page) {
  await showsStatus(page, 'COMPLETED');
  return (await stack.mcp.finish(new URL(page.url()).pathname.split('/').at(-1)!)).result;
}

test('a German browser shows a number back as it was read, objects to one in doubt, and leaves the wheel alone', async () => {
  const page = await german.open(`${home}flows/pay`, { viewport: { width: 1280, height: 400 } });
  expect(await page.evaluate(() => (1.5).toLocaleString())).toBe('1,5');
  const amount = page.getByLabel('Amount');
  await amount.pressSequentially('1.500');
  await button(page, 'Start').click();
  await says(page, 'Amount', 'This could mean 1500 or 1,5.');
  await amount.clear();
  await amount.pressSequentially('12.500,00');
  await says(page, 'Amount', 'Read as 12 500,00');

  await amount.hover();
  const scrolled = await page.evaluate(() => scrollY);
  await page.mouse.wheel(0, 120);
  await page.waitForFunction((before) => scrollY > before, scrolled);
  await button(page, 'Start').click();
  expect(await resultOf(page)).toBe(12500);
  expect(stack.receiver.callsTo('/pay')).toHaveLength(1);
});

test('each field has a fitting control, and says plainly what is wrong with it', async () => {
  const page = await english.open(`${home}flows/invoice`, { timezoneId: 'Europe/Berlin' });
  const field = (label: string) => page.getByLabel(label, { exact: true });
  await field('Payee').fill(' ');
  await field('Account').fill('0532013000');
  await field('Send at').fill('2030-03-31T02:30');
  await button(page, 'Add to Prices').click();
  await field('Prices 1').fill('12,50');
  await field('extra').fill('[12,50, 7,25]');
  await field('Receipt to').fill('nobody');
  await field('Receipt to').press('Enter');
  await button(page, 'Start').click();
  await says(page, 'Payee', 'only white space');
  await says(page, 'Account', 'leading zero');
  await says(page, 'Send at', 'no such time');
  await says(page, 'Prices 1', 'such as 1250.75');
  await says(page, 'extra', 'two numbers');
  await says(page, 'Receipt to', 'line break');
  await inspect(page, 'form-problems');

  await field('Payee').fill('ACME');
  await field('Account').fill('532013000');
  await field('Send at').fill('2030-07-01T09:30');
  await field('Prices 1').fill('0.5');
  await field('extra').fill('[]');
  await field('Receipt to').fill('nobody');
  await button(page, 'Start').click();
  await says(page, 'Prices 1', 'This must be at least 1.');
  await says(page, 'Receipt to', 'Write an email address');

  await button(page, 'Add to Prices').click();
  await field('Prices 2').fill('12.50');
  await button(page, 'Remove Prices 1').click();
  await field('Receipt to').fill('a@example.com');
  // Half a date must not pass for none.
  await field('Due on').pressSequentially('12');
  await button(page, 'Start').click();
  expect(await field('Due on').evaluate((input) => input === document.activeElement)).toBe(true);
  await field('Due on').fill('2030-12-24');
  await field('Due on').hover();
  await page.mouse.wheel(0, 120);
  await button(page, 'Start').click();
  expect(await resultOf(page)).toEqual({
    ...{ payee: 'ACME', account: 532013000, due: '2030-12-24', sendAt: '2030-07-01T07:30:00Z' },
    ...{ prices: [12.5], extra: [], memo: null, mail: 'a@example.com' },
  });
});

test('a start whose answer was lost is found, and neither an edit nor a reload makes a second run', async () => {
  const page = await english.open(`${home}flows/pay`);
  await loseAnswer(page, 'workflow_execute');
  await page.getByLabel('Amount').fill('77');
  await button(page, 'Start').click();
  await showsText(page.getByRole('status'), 'the run did start');
  await page.getByLabel('Amount').fill('78');
  await button(page, 'Start').click();
  await showsText(page.getByRole('alert'), 'Nothing was started with these values');
  await page.reload();
  await page.getByLabel('Amount').fill('77');
  await button(page, 'Start').click();
  expect(await resultOf(page)).toBe(77);

  await page.goto(`${home}flows/pay`);
  await loseAnswer(page, 'workflow_execute', { arrives: false });
  await page.getByLabel('Amount').fill('79');
  await button(page, 'Start').click();
  await showsText(page.getByRole('alert'), 'may have started. So far there is no sign of it.');
  await page.getByLabel('Amount').fill('80');
  await button(page, 'Start').click();
  expect(await resultOf(page)).toBe(80);
  const paid = stack.receiver.callsTo('/pay').map(({ body }) => body.amount);
  expect(paid.filter((amount) => amount < 100)).toEqual([77, 80]);
});
