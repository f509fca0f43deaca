/** How soon the console shows a long run, how much of it the browser holds, and what its script weighs. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { gzipSync } from 'node:zlib';
import { chromium } from 'playwright-core';
import { readConsoleFile } from '../../dist/project/console-files.js';
import { dev } from '../fixtures.js';
import { figure, interleave, median, time, whole } from '../measure.js';
import { BIN, launch, until } from '../support/lab.js';

const STEPS = { long: 20_000, short: 20 };
const MAX = { ratio: 2, nodes: 2000, scriptBytes: 150_000 };
const SCROLL_STOPS = 40;

async function finishedRun(items) {
  const { mcp } = await dev();
  const executionId = await mcp.start('pipeline', { items });
  const isDone = async () => (await mcp.call('workflow_run_wait', { executionId })).status === 'COMPLETED';
  await until(`a run of ${items} steps`, isDone, 1_200_000);
  return executionId;
}

/** A server with nothing in its history cache. */
async function startServe() {
  const args = [BIN, 'serve', '--dir', (await dev()).dir, '--port', '0'];
  const { match, kill } = await launch(process.execPath, args, /Serving MCP at (\S+)\/mcp/);
  return { pageOf: (executionId) => `${match[1]}/console/runs/${executionId}`, kill };
}

/** From the start of the navigation until the first step is in the document, by the page's own clock. */
async function firstStepsMs(browser, url) {
  const page = await browser.newPage();
  await page.addInitScript(() => {
    new MutationObserver(() => {
      if (document.querySelector('[role=treeitem] .ordinal')) window.firstStepsMs ??= performance.now();
    }).observe(document, { childList: true, subtree: true });
  });
  await page.goto(url);
  const ms = await (await page.waitForFunction(() => window.firstStepsMs, null, { timeout: 120_000 })).jsonValue();
  await page.close();
  return ms;
}

/** The most nodes, text included, that the document has on the way down to the last step. */
async function mostNodes(browser, url) {
  const page = await browser.newPage();
  page.setDefaultTimeout(300_000);
  await page.goto(url);
  await page.getByText(whole(STEPS.long), { exact: true }).waitFor();
  let most = 0;
  for (let stop = 1; stop <= SCROLL_STOPS; stop++) {
    const nodes = await page.getByRole('tree').evaluate(async (tree, share) => {
      tree.scrollTop = tree.scrollHeight * share;
      for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
      return document.evaluate('count(//node())', document).numberValue;
    }, stop / SCROLL_STOPS);
    most = Math.max(most, nodes);
  }
  assert.equal(await page.locator('.ordinal').last().textContent(), String(STEPS.long));
  await page.close();
  return most;
}

export const runPage = {
  work: "The console's page of a 20,000-step run, to its first steps: the server's first read of it, and a later one",
  against: 'The page of a 20-step run',
  isOptIn: true,
  async measure(rounds) {
    const [long, short, warmUp] = [await finishedRun(STEPS.long), await finishedRun(STEPS.short), await finishedRun(1)];
    const executablePath = execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
    const browser = await chromium.launch({
      executablePath,
      args: ['--disable-gpu', '--disable-background-networking'],
    });

    const firstRead = (executionId) => async () => {
      const fresh = await startServe();
      await firstStepsMs(browser, fresh.pageOf(warmUp));
      const ms = await firstStepsMs(browser, fresh.pageOf(executionId));
      await fresh.kill();
      return ms;
    };
    const first = (await interleave(rounds(5), firstRead(long), firstRead(short))).map(median);

    const { pageOf, kill } = await startServe();
    const nodes = await mostNodes(browser, pageOf(long));
    const laterRead = (executionId) => () => firstStepsMs(browser, pageOf(executionId));
    await laterRead(short)();
    const later = (await interleave(rounds(9), laterRead(long), laterRead(short))).map(median);
    await Promise.all([kill(), browser.close()]);

    const ratios = [first, later].map(([ours, baseline]) => ours / baseline);
    return {
      ours: `${time(first[0])}, then ${time(later[0])}`,
      baseline: `${time(first[1])}, then ${time(later[1])}`,
      result: `${figure(ratios[0])}×, then ${figure(ratios[1])}×; ${whole(nodes)} DOM nodes`,
      target: `at most ${MAX.ratio}×, under ${whole(MAX.nodes)} nodes`,
      isMet: Math.max(...ratios) <= MAX.ratio && nodes < MAX.nodes,
    };
  },
};

export const script = {
  work: "The console's script, gzipped",
  against: '',
  async measure() {
    const bytes = gzipSync(await readConsoleFile('console.js')).length;
    const result = `${figure(bytes / 1000)} KB`;
    return { result, target: `under ${MAX.scriptBytes / 1000} KB`, isMet: bytes < MAX.scriptBytes };
  },
};
