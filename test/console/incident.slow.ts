/** What an on-call engineer asks of the console. The tests share one incident and one page, and run in order. */
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import type { Locator, Page, Request } from 'playwright-core';
import { startServe } from '../server/serving.js';
import { observe, startForeignWorker } from '../support/foreign.js';
import { ROOT } from '../support/processes.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import { FILES, ONCE, QUOTES, slowDown, stageIncident } from './incident-flows.js';
import { inspect } from './inspect.js';
import { button, panel, row, showsStatus, showsText, startBrowser, type Browser } from './support.js';

let stack: Stack, browser: Browser, page: Page, home: string;
const openRequests = new Set<Request>();

beforeAll(async () => {
  [stack, browser] = await Promise.all([
    startStack({ files: FILES, settings: { commands: { allow: ['node'] } } }),
    startBrowser(),
  ]);
  const [serve, theirs] = await Promise.all([startServe(stack), observe(stack.env), startForeignWorker(stack.env)]);
  await stageIncident(stack, theirs);
  home = `${serve.base}/console/`;
  page = await browser.open('about:blank');
  // So that a test can have the page read again without waiting for its next turn.
  await page.clock.install();
  page.on('request', (request) => openRequests.add(request));
  page.on('requestfinished', (request) => openRequests.delete(request));
  page.on('requestfailed', (request) => openRequests.delete(request));
  page.on('framenavigated', () => openRequests.clear());
}, 300_000);

afterEach(async () => {
  await page.unrouteAll({ behavior: 'ignoreErrors' });
  expect(browser.faults.splice(0)).toEqual([]);
});

const link = (within: Page | Locator, name: string | RegExp) => within.getByRole('link', { name, exact: true });
const card = (title: string) => page.getByRole('article').filter({ hasText: title });
const section = (title: string) =>
  page.locator('section', { has: page.getByRole('heading', { name: title, exact: true }) });
const listedIds = async () => (await page.locator('tbody .run-link code').allTextContents()).sort();

async function lists(ids: string[]) {
  await until(async () => (await listedIds()).length === ids.length);
  expect(await listedIds()).toEqual(ids);
}

/** Moves the page's clock on until its next read shows this. Not during a read: the page rests longer after a slow one. */
function comesToShow(locator: Locator) {
  return until(async () => {
    if (await locator.first().isVisible()) return true;
    if (openRequests.size === 0) await page.clock.fastForward(60_000);
    return false;
  });
}

describe('the first page', () => {
  test('a scan of several calls gives each cause once, with its trend, build, variants and runs', async () => {
    let calls = 0;
    await page.route('**/api/workflow_health', (route) => {
      calls++;
      return route.continue({ postData: JSON.stringify({ ...route.request().postDataJSON(), limit: 3 }) });
    });
    await page.goto(home);
    const fault = card('Step failed · charge');
    await link(fault, 'List all 7 runs').waitFor();
    await page.getByText('to examine…').waitFor({ state: 'detached' });
    expect(calls).toBeGreaterThan(1);
    expect(await fault.count()).toBe(1);
    expect(await page.getByText('new', { exact: true }).count()).toBe(0);
    const trend = (await fault.getByRole('img').getAttribute('aria-label'))!.split(': ')[1].split(', ');
    expect(trend.reduce((sum, count) => sum + Number(count), 0)).toBe(7);
    const [{ version }] = (await stack.mcp.call('workflow_list', { name: 'charge' })).workflows;
    await showsText(fault.locator('.facts'), `Build ${version}`);
    expect(await fault.locator('.variants li').allTextContents()).toEqual([
      "4 runsCannot convert 'currency' in order …",
      "3 runsCannot convert 'amount' in order …",
    ]);
    const [nightly] = (await stack.mcp.call('workflow_list', { name: 'nightly' })).workflows;
    await showsText(card('Step failed · nightly').locator('.facts'), `Build ${nightly.version}`);

    await link(fault.getByRole('listitem').filter({ hasText: "'amount'" }), '3 runs').click();
    await lists(['charge-4', 'charge-5', 'charge-6']);
    await inspect(page, 'runs-of-cause');
    await page.goBack();
    await link(fault, 'List all 7 runs').click();
    await lists([0, 1, 2, 3, 4, 5, 6].map((n) => `charge-${n}`));
  });

  test('it has warnings and what was not checked, in a person’s words', async () => {
    await page.goto(home);
    await showsText(section('Warnings'), 'Near limit · sleeps');
    expect(await section('Warnings').innerText()).toMatch(/times out at \w+ \d+, \d{4}, /);
    await showsText(section('Not checked'), 'runs were not replayed');
    await inspect(page, 'overview-incident');
  });

  test.each([
    ['Running', 6],
    ['Completed', 5],
  ])('the tile %s has as many runs as its list', async (status, count) => {
    await page.goto(home);
    await link(page, `${status} ${count}`).click();
    await until(async () => (await listedIds()).length === count);
  });

  test('a tile opens the list that it counted, for the same period', async () => {
    const since = new Date().toISOString();
    await stack.mcp.run('charge', { field: 'amount' }, { executionId: 'charge-late' });
    await until(async () => (await stack.mcp.call('workflow_health', { since })).counts.FAILED === 1);
    await page.goto(`${home}?since=${since}`);
    await link(page, 'Failed 1').click();
    await lists(['charge-late']);
  });

  test('no card moves or changes its meaning under the pointer when causes come, grow and go', async () => {
    const since = new Date().toISOString();
    let isDown = true;
    stack.receiver.on('/mail', () => ({ status: isDown ? 503 : 200 }));
    const mail = stack.flow('mail', { steps: [post('send', '/mail', ONCE)] });
    const mails = await Promise.all([1, 2, 3].map(() => stack.mcp.run(mail)));
    await Promise.all([1, 2].map(() => stack.mcp.run('charge', { field: 'amount' })));
    await stack.mcp.run('nightly');
    await until(async () => (await stack.mcp.call('workflow_health', { since })).counts.FAILED === 6);
    await page.goto(`${home}?since=${since}`);
    const retry = card('Step failed · nightly').getByRole('button');
    await retry.hover();
    const before = await retry.boundingBox();

    isDown = false;
    for (const { executionId } of mails) await stack.mcp.call('workflow_execution_retry', { executionId });
    await Promise.all([1, 2].map(() => stack.mcp.run('charge', { field: 'currency' })));
    const sms = stack.flow('sms', { steps: [{ id: 'send', fail: 'No credit' }] });
    await Promise.all([1, 2, 3, 4, 5].map(() => stack.mcp.run(sms)));
    await comesToShow(card('Step failed · sms').filter({ hasText: '5 runs' }));
    await card('Step failed · sms').getByText('new', { exact: true }).waitFor();
    await comesToShow(card('Step failed · mail').filter({ hasText: 'no longer reported' }));
    await comesToShow(card('Step failed · charge').getByRole('list', { name: 'Errors' }));
    expect(await retry.boundingBox()).toEqual(before);
    expect(await card('Step failed · mail').getByRole('button').isDisabled()).toBe(true);

    await page.route('**/api/workflow_health', (route) => route.abort());
    await comesToShow(page.getByText('This may be out of date'));
    expect(await retry.boundingBox()).toEqual(before);
    await button(page, 'Clear those no longer reported').click();
    await card('Step failed · mail').waitFor({ state: 'detached' });
  });
});

describe('a workflow’s page', () => {
  const hasInk = (chart: Locator) =>
    chart.locator('canvas').evaluate((canvas: HTMLCanvasElement) => {
      const { data } = canvas.getContext('2d')!.getImageData(0, 0, canvas.width, canvas.height);
      // Axes and grids are grey, so a strong colour is a bar or a line.
      return data.some((red, at) => at % 4 === 0 && data[at + 3] === 255 && Math.abs(red - data[at + 2]) > 40);
    });

  test('it charts runs, failures, duration and cost, with a table of the same, and says which step got slower', async () => {
    await slowDown(stack);
    await until(
      async () =>
        (await stack.mcp.call('workflow_stats', { workflowIdentifier: 'quote' })).workflows[0].counts.COMPLETED ===
        2 * QUOTES,
    );
    await page.goto(`${home}flows/quote`);
    await showsText(page.getByRole('row', { name: /^price/ }), 'slower');
    await showsText(page.locator('figcaption'), 'Cost $6');
    for (const chart of await page.getByRole('figure').all()) await until(() => hasInk(chart));
    expect(await page.locator('canvas').count()).toBe(4);
    await inspect(page, 'flow-charts');

    await page.getByText('Show the charts as a table').click();
    const total = async (column: number) =>
      (
        await page
          .getByRole('group', { name: 'Figures over time' })
          .locator(`td:nth-child(${column})`)
          .allTextContents()
      )
        .map((text) => Number(text.replace('$', '')))
        .reduce((sum, value) => sum + value);
    expect({ closed: await total(2), cost: await total(7) }).toEqual({ closed: 2 * QUOTES, cost: 6 });
  });

  test('another team’s workflow has one too', async () => {
    await page.goto(`${home}flows`);
    await link(page, 'greets').click();
    await showsText(page.locator('figcaption'), '3 closed');
    await showsText(page.getByRole('row', { name: /^echo/ }), '3');
    await inspect(page, 'flow-foreign');
  });

  test('the graph follows the file, tags only real retries, and a typo leaves the form as it is', async () => {
    const write = (inputs: object, ...steps: object[]) => stack.flow('edited', { inputs, steps });
    const who = { who: { type: 'string' } };
    write(who, post('once', '/a', ONCE), post('thrice', '/b', { retry: { attempts: 3 } }));
    await page.goto(`${home}flows/edited`);
    await page.getByLabel('who').fill('Zoë');
    expect(await page.locator('.node', { hasText: 'retry' }).locator('strong').allTextContents()).toEqual(['thrice']);
    const start = await button(page, 'Start').boundingBox();

    write(who, { id: 'typo', uses: 'htp' });
    await comesToShow(page.getByText('edited.yaml does not load'));
    write({ why: { type: 'string' }, ...who }, post('renamed', '/c'));
    await comesToShow(page.locator('.node', { hasText: 'renamed' }));
    expect(await button(page, 'Start').boundingBox()).toEqual(start);
    await button(page, 'Update the form').click();
    await page.getByLabel('why').waitFor();
    expect(await page.getByLabel('who').inputValue()).toBe('Zoë');
  });

  test('a failing schedule says so, and its Pause does not become Resume when a colleague pauses it', async () => {
    await page.goto(`${home}flows/nightly`);
    await showsText(section('Schedules').locator('.badge'), 'Failing');
    await showsText(section('Schedules'), 'The warehouse is read-only');
    await inspect(page, 'flow-failing');
    await button(page, 'Pause').hover();
    const before = await button(page, 'Pause').boundingBox();
    await stack.mcp.call('workflow_schedule_manage', { action: 'pause', scheduleId: 'nightly' });
    await comesToShow(page.locator('[data-status="PAUSED"]'));
    expect(await button(page, 'Pause').boundingBox()).toEqual(before);
    expect(await button(page, 'Pause').isDisabled()).toBe(true);
  });
});

describe('finding and reading a run', () => {
  async function find(text: string) {
    await page.getByRole('searchbox', { name: 'Find a run' }).fill(text);
    await page.keyboard.press('Enter');
    await showsText(page.getByRole('heading'), text);
    await showsText(page.getByRole('status'), 'Found');
    return listedIds();
  }

  test('one box finds a run by its id, a label or a text in its input', async () => {
    await page.goto(`${home}runs`);
    expect(await find('ship-1')).toEqual(['ship-1']);
    expect(await find('for ZOË-5')).toEqual(['charge-5']);
    expect(await find('nowhere')).toEqual([]);
    expect(await find('a b=c')).toEqual([]);
    expect(await find('customer=Ng & Sons')).toEqual(['import-1', 'ship-1']);
    expect(await find('ORDER=4815')).toEqual(['ship-1']);
    expect(await find('48151')).toEqual(['ship-1']);
    await inspect(page, 'search');
    await link(page, 'customer=Ng & Sons').click();
    await lists(['import-1', 'ship-1']);
  });

  test('a mistake in a filter is told in the words of the form', async () => {
    await page.goto(`${home}runs?startDateFrom=yesterdayT`);
    await showsText(page.getByRole('alert'), '“Started from”');
  });

  test('steps are filtered, failures are jumped to, a failed item shows its value, and the address keeps the step', async () => {
    await page.goto(`${home}runs/import-1`);
    const items: string[] = [];
    while (items.length < 2) {
      const path = await panel(page).locator('.facts code').innerText();
      await button(page, 'Next failure 2').click();
      await until(async () => (await panel(page).locator('.facts code').innerText()) !== path);
      items.push(JSON.parse(await panel(page).locator('section', { hasText: /^Item/ }).locator('pre').innerText()).sku);
    }
    expect(items.sort()).toEqual(['SKU-x17', 'SKU-x24']);
    await inspect(page, 'run-items');

    await page.getByLabel('Which steps').selectOption('Failed');
    await until(async () => (await row(page, 'save').count()) === 2);
    await page.getByLabel('Which steps').selectOption('All steps');
    await page.getByLabel('Filter the steps').fill('REF-29');
    await showsText(page.locator('.step-toolbar'), '1 of 60');
    await row(page, 'save').click();
    expect(page.url()).toMatch(/\?step=\d+$/);
    await page.reload();
    await showsText(panel(page), 'ref-29');
    await showsText(page.locator('[aria-selected="true"]'), 'save');
  });

  test('undone steps look so, a command’s output and an error’s details can be read, and retries are linked', async () => {
    await page.goto(`${home}runs/ship-1?step=3`);
    await row(page, 'Hold the stock').getByRole('img', { name: 'Undone' }).waitFor();
    await row(page, 'Take the payment').getByRole('img', { name: 'Undo failed' }).waitFor();
    const log = Array.from({ length: 300 }, (_, n) => `line ${n + 1} of the log`).join('\n');
    await showsText(panel(page), 'Standard error');
    expect(await panel(page).locator('.stream').allTextContents()).toEqual([log, 'half done']);
    expect(await panel(page).locator('.error-view > p').innerText()).toBe('FAILED node exited with code 3.');
    await inspect(page, 'run-undone');
    await row(page, /undo.*409/).click();
    await panel(page).locator('pre', { hasText: 'The payment is already settled' }).first().waitFor();

    await stack.mcp.call('workflow_execution_retry', { executionId: 'charge-0' });
    await page.goto(`${home}runs/charge-0`);
    await showsText(page.locator('.run-header .tag'), 'retry 1');
    await link(page, 'First try').click();
    await link(page, 'See the latest').waitFor();
    expect(await row(page, 'retry 1').count()).toBe(0);
  });
});

test('projects count their failed assets, and each has the retry that makes it', async () => {
  await page.goto(home);
  await link(page, 'Projects').click();
  await link(page.getByRole('row', { name: /dunes/ }), '1 failed').waitFor();
  await inspect(page, 'projects');
  await link(page, 'tides').click();
  await showsText(section('Pipeline'), 'The project is not complete: 1 asset failed.');
  await inspect(page, 'project-failed');
  await link(page, 'Failed 1').click();
  await page.getByRole('group', { name: 'Assets by segment' }).waitFor({ state: 'detached' });
  await link(page, 'Segment 2 · image').click();
  await showsStatus(page, 'FAILED');
  await showsText(panel(page), 'render[1]/image');

  stack.receiver.on('/images', () => ({ status: 200 }));
  for (const project of ['tides', 'dunes']) {
    const calls = stack.receiver.callsTo('/images').length;
    await page.goto(`${home}projects/${project}?assets=failed`);
    await section('Assets')
      .getByRole('button', { name: /^Retry/ })
      .click();
    await page
      .getByRole('dialog')
      .getByRole('button', { name: /^Retry/ })
      .click();
    await comesToShow(section('Assets').locator('[data-status="complete"]'));
    expect(
      stack.receiver
        .callsTo('/images')
        .slice(calls)
        .map(({ body }) => body),
    ).toEqual([{ scene: 2 }]);
  }
});

test.each(['console', 'app', 'file'])('%s.js is under 150 KB gzipped', (name) => {
  expect(gzipSync(readFileSync(`${ROOT}dist/console/${name}.js`)).length).toBeLessThan(150_000);
});
