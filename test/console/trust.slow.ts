/** That the run page says what the tools and Temporal say, and that nothing in a run or on another site can abuse it. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { formatDuration } from '../../core/duration.js';
import { send, startServe, tokenFor, type Serve } from '../server/serving.js';
import { observe, startForeignWorker, type Foreign } from '../support/foreign.js';
import { connectStdio } from '../support/mcp.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import { showApp } from './app-host.js';
import { button, panel, reaches, row, runPath, showsStatus, showsText, startBrowser, type Browser } from './support.js';

let stack: Stack, theirs: Foreign, serve: Serve, browser: Browser, admin: string, reader: string, home: string;

beforeAll(async () => {
  [stack, browser] = await Promise.all([startStack({ settings: { history: { maxEvents: 40 } } }), startBrowser()]);
  stack.receiver.on('/refuses', () => ({ status: 402 }));
  stack.receiver.on('/busy', () => ({ status: 503 }));
  stack.flow('completes', { steps: [post('a', '/ok'), { id: 'b', set: 1 }] });
  stack.flow('fails', { steps: [post('a', '/ok'), post('b', '/refuses')] });
  stack.flow('retries', { steps: [post('a', '/busy', { retry: { delay: '1h', maxDelay: '1h' } })] });
  stack.flow('continues', {
    steps: [{ id: 'each', forEach: '${{ range(8) }}', concurrency: 1, steps: [post('a', '/ok')] }],
  });
  stack.flow('gated', { steps: [{ id: 'ok', approval: { message: 'Go on?' } }] });
  admin = await tokenFor(stack.dir, 'admin', 'read,run,approve,operate');
  reader = await tokenFor(stack.dir, 'reader', 'read');
  [serve, theirs] = await Promise.all([startServe(stack), observe(stack.env), startForeignWorker(stack.env)]);
  home = `${serve.base}/console/`;
});

afterEach(async () => {
  await browser.closePages();
  expect(browser.faults.splice(0)).toEqual([]);
});

describe("the console, the tool and Temporal's Web UI agree", () => {
  const CASES = [
    ['our completed run', () => stack.mcp.start('completes'), 'COMPLETED', 'Completed'],
    ['our failed run', () => stack.mcp.start('fails'), 'FAILED', 'Failed'],
    ['our retrying run', () => stack.mcp.start('retries'), 'RETRYING_AFTER_ERROR', 'Running'],
    ['our continued run', () => stack.mcp.start('continues'), 'COMPLETED', 'Completed', true],
    ['a plain completed run', () => theirs.start('greets', ['you']), 'COMPLETED', 'Completed'],
    ['a plain failed run', () => theirs.start('fails', ['no']), 'FAILED', 'Failed'],
    ['a plain retrying run', () => theirs.start('backsOff'), 'RETRYING_AFTER_ERROR', 'Running'],
    ['a plain continued run', () => theirs.start('continues', [2]), 'COMPLETED', 'Completed', true],
  ] as const;

  test.each(CASES.map(([name, start, status, inWebUi, continues]) => ({ name, start, status, inWebUi, continues })))(
    'on $name',
    async ({ start, status, inWebUi, continues = false }) => {
      const executionId = await start();
      await until(async () => (await stack.mcp.status(executionId)) === status);
      const steps = await stack.mcp.steps(executionId);
      expect(new Set(steps.map(({ runId }) => runId)).size > 1).toBe(continues);

      const page = await browser.open(home + runPath(executionId), { token: reader });
      await showsStatus(page, status);
      await showsText(page.locator('.run-header'), `Steps${steps.length}`);
      const rows = page.getByRole('treeitem').filter({ has: page.locator('.ordinal') });
      expect(await rows.locator('.name').allTextContents()).toEqual(steps.map(({ stepName }) => stepName));
      const eventLinks: string[] = [];
      for (const [index, step] of steps.entries()) {
        await rows.nth(index).click();
        await panel(page).locator(`[data-status="${step.status}"]`).waitFor();
        const link = panel(page).getByRole('link', { name: String(step.eventId), exact: true });
        eventLinks.push((await link.getAttribute('href'))!);
        expect(eventLinks[index]).toContain(`/${step.runId}/history/events/${step.eventId}`);
      }

      const webUrl = (await page.getByRole('link', { name: 'Temporal' }).getAttribute('href'))!;
      const webUi = await (await browser.open('about:blank')).context().newPage();
      const statusInWebUi = async () => (await webUi.getByTestId('workflow-status').first().innerText()).trim();
      await webUi.goto(webUrl);
      expect(await statusInWebUi()).toBe(inWebUi);
      await webUi.getByTestId('history-tab').click();
      const lastRun = steps.filter(({ runId }) => webUrl.includes(runId));
      for (const { eventId } of lastRun) await webUi.locator(`tr[data-eventid="${eventId}"]`).first().waitFor();
      if (!continues) return;

      await webUi.goto(eventLinks[0]);
      await webUi.locator(`tr[data-eventid="${steps[0].eventId}"]`, { hasText: steps[0].stepName }).first().waitFor();
      await page.goto(`${home}${runPath(executionId)}?run=${steps[0].runId}`);
      await showsStatus(page, 'CONTINUED_AS_NEW');
      await webUi.goto((await page.getByRole('link', { name: 'Temporal' }).getAttribute('href'))!);
      expect(await statusInWebUi()).toBe('Continued as New');
    },
  );
});

test("a plain run's time in a queue is told from its time at work", async () => {
  const executionId = await theirs.start('usesQueue', ['later']);
  await until(async () => (await stack.mcp.steps(executionId)).length > 0);
  await startForeignWorker(stack.env, ['--queue', 'later', '--activities-only']);
  await stack.mcp.finish(executionId);
  const timeOf = async (type: string) =>
    Date.parse((await stack.history(executionId)).events.find(({ eventType }) => eventType.endsWith(type)).eventTime);
  const queuedMs = (await timeOf('ACTIVITY_TASK_STARTED')) - (await timeOf('ACTIVITY_TASK_SCHEDULED'));
  expect(await stack.mcp.steps(executionId, { detailed: true })).toMatchObject([{ substeps: [{ queuedMs }] }]);
  const page = await browser.open(home + runPath(executionId), { token: reader });
  await row(page, 'echo').click();
  await showsText(panel(page).locator('.facts'), `Queued${formatDuration(queuedMs)}`);
});

test("a plain run's tokens show on its step and in its total", async () => {
  const executionId = await theirs.start('continues', [{ usage: { prompt_tokens: 1200, completion_tokens: 34 } }]);
  const page = await browser.open(home + runPath(executionId), { token: reader });
  await showsText(row(page, 'echo'), '1,234 tokens');
  await showsText(page.locator('.run-header'), 'Tokens1,234');
});

describe('markup stays text', () => {
  const markup = (where: string) => `</script><!--<img src=x onerror=alert(1) class=injected>${where}`;
  const executionId = markup('id');

  beforeAll(async () => {
    stack.flow('marked', {
      steps: [
        { id: 'a', name: markup('name'), set: markup('output') },
        { id: 'b', name: 'breaks', fail: markup('error'), continueOnError: true },
        { id: 'c', approval: { message: markup('message') } },
      ],
    });
    await stack.mcp.start('marked', undefined, { executionId });
    await reaches(stack.mcp, executionId, 'WAITING_FOR_INPUT');
  });

  async function expectOnlyText(within) {
    await showsText(within.locator('.run-header'), markup('id'));
    await showsText(within.getByRole('article'), markup('message'));
    await row(within, markup('name')).first().click();
    await showsText(panel(within), markup('output'));
    await row(within, 'breaks').first().click();
    await showsText(panel(within).locator('.error-view'), markup('error'));
    expect(await within.locator('.injected').count()).toBe(0);
  }

  test('in the console', async () => {
    const page = await browser.open(home + runPath(executionId), { token: admin });
    await expectOnlyText(page);
    for (const path of ['', 'runs', 'approvals', 'flows/marked']) {
      await page.goto(home + path);
      await showsText(page.locator('main'), markup('message'));
      expect(await page.locator('.injected').count()).toBe(0);
    }
  });

  test('in the App', async () => {
    const { app } = await showApp(await browser.open('about:blank'), stack.mcp, 'workflow_diagnose', { executionId });
    await expectOnlyText(app);
  });

  test('in the files of `show` and `inspect`, which ask no server and offer no button', async () => {
    const [history, shown, inspected] = ['history.json', 'shown.html', 'inspected.html'].map((name) =>
      join(stack.dir, name),
    );
    writeFileSync(history, (await stack.history(executionId)).json);
    const ran = [stack.cli('show', executionId, '--html', shown), stack.cli('inspect', history, '--html', inspected)];
    expect(await Promise.all(ran)).toMatchObject([{ code: 0 }, { code: 0 }]);
    for (const file of [shown, inspected]) {
      const page = await browser.open(pathToFileURL(file).href, { offline: true });
      await expectOnlyText(page);
      expect(await page.getByRole('button').allTextContents()).toEqual(['']);
    }
  });
});

describe('who may act', () => {
  const postFrom = (page, url: string, body: object) =>
    page.evaluate(
      ([to, text]) =>
        fetch(to, { method: 'POST', body: text, credentials: 'include' }).then(
          ({ status }) => status,
          () => 'unreadable',
        ),
      [url, JSON.stringify(body)],
    );

  test('a read token sees no button that acts, and its requests are refused', async () => {
    const [waiting, { executionId: failed }] = [await stack.mcp.start('gated'), await stack.mcp.run('fails')];
    const schedule = { scheduleId: 'yearly', workflowIdentifier: 'gated', cron: '0 0 29 2 *' };
    await stack.mcp.call('workflow_schedule_manage', { action: 'set', ...schedule });
    const pages = {
      '': 'Step failed · fails',
      approvals: 'Go on?',
      'flows/gated': 'yearly',
      [runPath(waiting)]: 'Go on?',
      [runPath(failed)]: 'Step failed',
    };
    const [asReader, asAdmin] = [
      await browser.open(home, { token: reader }),
      await browser.open(home, { token: admin }),
    ];
    for (const [path, text] of Object.entries(pages)) {
      const buttonsOf = async (page) => {
        await page.goto(home + path);
        await showsText(page.locator('main'), text);
        return (await page.locator('main button').allTextContents()).filter(Boolean);
      };
      expect(await buttonsOf(asReader)).toEqual([]);
      expect(await buttonsOf(asAdmin)).not.toEqual([]);
    }
    const decision = { executionId: waiting, path: 'ok', approved: true };
    expect(await postFrom(asReader, `${serve.base}/api/workflow_approve`, decision)).toBe(403);
    expect(await postFrom(asReader, `${serve.base}/api/workflow_execution_stop`, { executionId: waiting })).toBe(403);
  });

  test('a page of another origin cannot use the cookie, and no script reads it', async () => {
    const executionId = await stack.mcp.start('gated');
    const page = await browser.open(home, { token: admin });
    expect(await page.context().cookies()).toMatchObject([{ httpOnly: true, sameSite: 'Strict', path: '/api' }]);
    const { headers } = await send(home);
    expect(headers['content-security-policy']).toMatch(/default-src 'none'.*frame-ancestors 'none'/);

    // Another port is the same site, so the browser does send the cookie from there.
    await page.goto(stack.receiver.url);
    const refusals = () => serve.metric('steptrail_http_refusals_total{status="403"}');
    const before = (await refusals()) ?? 0;
    const stop = [`${serve.base}/api/workflow_execution_stop`, { executionId, mode: 'terminate' }] as const;
    expect(await postFrom(page, ...stop)).toBe('unreadable');
    expect([await refusals(), await stack.mcp.status(executionId)]).toEqual([before + 1, 'RUNNING']);
    await page.goto(home);
    expect(await postFrom(page, ...stop)).toBe(200);
  });
});

describe('the MCP App', () => {
  test('renders in a host, and a click in it calls a tool', async () => {
    stack.receiver.on('/once', (_, count) => ({ status: count === 1 ? 402 : 200 }));
    stack.flow('second-try', { steps: [post('pay', '/once')] });
    const { executionId } = await stack.mcp.run('second-try');
    const host = await browser.open('about:blank');
    const { app, calls, links } = await showApp(host, stack.mcp, 'workflow_execution_get_steps', { executionId });
    await showsStatus(app, 'FAILED');
    await app.getByRole('link', { name: 'Temporal' }).click();
    await until(() => links[0]?.includes(executionId));
    await button(app, 'Retry').click();
    await button(app.getByRole('dialog'), 'Retry').click();
    await showsStatus(app, 'COMPLETED');
    // The dialog's dry run, and the retry.
    expect(calls.filter((name) => name === 'workflow_execution_retry')).toHaveLength(2);
  });

  test('takes a decision, and offers none where the server is read-only', async () => {
    const args = { executionId: await stack.mcp.start('gated') };
    await reaches(stack.mcp, args.executionId, 'WAITING_FOR_INPUT');
    const readOnly = await connectStdio(stack.dir, stack.env, ['--read-only']);
    const watching = await showApp(await browser.open('about:blank'), readOnly, 'workflow_diagnose', args);
    await showsText(watching.app.getByRole('article'), 'Go on?');
    expect(await button(watching.app, 'Approve').count()).toBe(0);

    const { app } = await showApp(await browser.open('about:blank'), stack.mcp, 'workflow_diagnose', args);
    await button(app, 'Approve').click();
    await showsStatus(watching.app, 'COMPLETED');
  });
});
