import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, type BrowserContext } from 'playwright-core';
import { onCleanup } from '../support/cleanup.js';
import { ROOT } from '../support/processes.js';
import { post, startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';
import { observe, startForeignWorker, type Foreign } from '../support/foreign.js';
import { checkPrefixes } from './trail/prefixes.js';

const executablePath = process.env
  .PATH!.split(delimiter)
  .map((folder) => join(folder, 'chromium'))
  .find(existsSync);
const SCREENSHOTS = `${ROOT}test-output/web-ui`;
const example = (path: string) => ({ [path]: readFileSync(`${ROOT}examples/${path}`) });

let stack: Stack;
let f: Foreign;
let browser: BrowserContext;

beforeAll(async () => {
  stack = await startStack({
    settings: { commands: { allow: ['node'] }, history: { maxEvents: 60 } },
    files: { ...example('flows/first-trail.yaml'), ...example('programs/sensor.mjs') },
  });
  f = await observe(stack.env);
});

/** A finished chain of runs, with items in parallel, checks and a retry. */
async function chain() {
  const path = `/${randomUUID()}`;
  stack.receiver.on(path, (_call, count) => ({ status: count === 3 ? 503 : 200 }));
  const send = post('send', path, { name: 'Send a page', retry: { delay: '10ms' }, verify: [{ that: 'true' }] });
  const each = { id: 'each', forEach: [...Array(16).keys()], concurrency: 2, steps: [send] };
  // It may continue as new after the last item. The step after them gives the last run a step in any case.
  stack.flow('pages', { steps: [each, post('close', `${path}/close`, { name: 'Close the book' })] });
  const { executionId } = await stack.mcp.run('pages');
  const steps = await stack.mcp.steps(executionId);
  expect(steps[0].runId).not.toBe(steps.at(-1).runId);
  return { executionId, steps };
}

test("every prefix of a Steptrail chain keeps its ordinals, and the tool's pages join to the whole", async () => {
  const { executionId, steps } = await chain();
  const histories: unknown[][] = [];
  for (let runId = steps[0].runId; runId;) {
    histories.push((await stack.history(executionId, runId)).events);
    runId = (await stack.mcp.call('workflow_status', { executionId, runId })).next_run_id;
  }
  const outline = ({ ordinal, path, status, eventId }) => ({ ordinal, path, status, eventId });
  expect(checkPrefixes(histories).map(outline)).toEqual(steps.map(outline));

  for (const limit of [1, 2, 4, 9, 50]) {
    const joined: any[] = [];
    for (let offset = 0; offset !== null;) {
      const page = await stack.mcp.call('workflow_execution_get_steps', { executionId, limit, offset });
      joined.push(...page.steps);
      offset = page.nextOffset;
    }
    expect(joined).toEqual(steps);
  }
});

test('a caller who starts by taskQueue cannot hand the interpreter a definition', async () => {
  stack.flow('harmless', { steps: [{ id: 'a', set: 'from the file' }], output: '${{ steps.a.output }}' });
  stack.flow('smuggled', { steps: [post('steal', '/smuggled')] });
  const [started] = (await stack.history((await stack.mcp.run('smuggled')).executionId)).events;
  const [input, state] = started.workflowExecutionStartedEventAttributes.input.payloads.map(({ data }) =>
    JSON.parse(Buffer.from(data, 'base64').toString().replaceAll('"smuggled"', '"harmless"')),
  );
  expect(JSON.stringify(state)).toContain('/smuggled');
  const request = { taskQueue: 'steptrail', args: [input, state] };
  expect(await stack.mcp.refusal('workflow_execute', { workflowIdentifier: 'harmless', ...request })).toContain('args');

  // A server in an empty folder knows no flows, so it passes the arguments on.
  expect((await f.mcp.run('harmless', undefined, request)).result).toBe('from the file');
  expect(stack.receiver.callsTo('/smuggled')).toHaveLength(1);
});

(executablePath || process.env.CI ? describe : describe.skip)("Temporal's Web UI", () => {
  beforeAll(async () => {
    const args = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];
    const launched = await chromium.launch({ executablePath, args: [...args, '--disable-sync', '--no-first-run'] });
    onCleanup(() => launched.close());
    browser = await launched.newContext({ viewport: { width: 1280, height: 1500 } });
    browser.setDefaultTimeout(45_000);
    await browser.route(
      ({ hostname }) => !['127.0.0.1', 'localhost'].includes(hostname),
      (route) => route.abort(),
    );
  });

  /** Opens a run's web_url, and finds there the status and each step that the run began. Gives the timeline's text. */
  async function compare(name: string, ref: { executionId: string; runId?: string }, ours: string, theirs: string) {
    const { status, web_url, run_id } = await stack.mcp.call('workflow_status', ref);
    expect(status).toBe(ours);
    const steps = (await stack.mcp.steps(ref.executionId)).filter(({ runId }) => runId === run_id);
    expect(steps).not.toHaveLength(0);

    const page = await browser.newPage();
    await page.goto(web_url);
    expect((await page.getByTestId('workflow-status').first().innerText()).trim()).toBe(theirs);
    expect(await page.getByTestId('workflow-id-heading').innerText()).toContain(ref.executionId);
    // Rows for activities and timers have their summaries. Those for notes have the step's id.
    for (const { stepName, nodeId, type } of steps)
      await page
        .locator('svg text', { hasText: type === 'set' ? `steptrail.note: ${nodeId}` : stepName })
        .first()
        .waitFor();
    const timeline = (await page.locator('svg text').allTextContents()).join('\n').replace(/ +/g, ' ');
    await page.screenshot({ path: `${SCREENSHOTS}/${name}-timeline.png` });

    await page.getByTestId('history-tab').click();
    for (const { eventId, stepName } of steps)
      await page.locator(`tr[data-eventid="${eventId}"]`, { hasText: stepName }).first().waitFor();
    await page.screenshot({ path: `${SCREENSHOTS}/${name}-history.png` });
    await page.close();
    return timeline;
  }

  test('shows a completed run, whose rows carry step names and attempts', async () => {
    const { executionId } = await stack.mcp.run('first-trail');
    const timeline = await compare('completed', { executionId }, 'COMPLETED', 'Completed');
    expect(timeline).toContain('Take a reading (attempt 2): store the reading');
  });

  test('shows a failed run that has / and spaces in its id', async () => {
    stack.receiver.on('/charge', () => ({ status: 402 }));
    stack.flow('order', {
      steps: [post('reserve', '/reserve', { name: 'Reserve stock' }), post('charge', '/charge', { name: 'Charge' })],
    });
    const { executionId } = await stack.mcp.run('order', undefined, { executionId: 'orders/2026 Q1/#7 & 50% é?' });
    await compare('failed', { executionId }, 'FAILED', 'Failed');
  });

  test('shows a Steptrail run in backoff as Running', async () => {
    stack.receiver.on('/busy', () => ({ status: 503 }));
    stack.flow('patient', {
      steps: [post('ask', '/busy', { name: 'Ask the bank', retry: { delay: '1h', maxDelay: '1h' } })],
    });
    const executionId = await stack.mcp.start('patient');
    await until(async () => (await stack.mcp.status(executionId)) === 'RETRYING_AFTER_ERROR');
    expect(await compare('retrying', { executionId }, 'RETRYING_AFTER_ERROR', 'Running')).toContain('(attempt 2)');
  });

  test("shows another team's retrying run as Running, on the same attempt", async () => {
    await startForeignWorker(stack.env);
    const executionId = await f.start('backsOff');
    await f.diagnosed(executionId, 'STEP_RETRYING');
    expect(await compare('foreign', { executionId }, 'RETRYING_AFTER_ERROR', 'Running')).toMatch(/2\s*\/\s*5/);
  });

  test('shows a run that continued as new, and the last of its chain', async () => {
    const { executionId, steps } = await chain();
    await compare('continued', { executionId, runId: steps[0].runId }, 'CONTINUED_AS_NEW', 'Continued as New');
    await compare('continued-last', { executionId }, 'COMPLETED', 'Completed');
  });
});
