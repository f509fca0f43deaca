/** A large paged export, as docs/reference/actions.md writes it, through the death of two workers. */
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../support/processes.js';
import { startStack } from '../../support/stack.js';

const ROWS = 100_000;
const PAGE_ROWS = 1000;
const order = (id: number) => ({ id, customer: `Müller, ${id % 977}`, total: (id % 5000) / 4 - 10 });

function bytesIn(folder: string): number {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.reduce((sum, file) => sum + statSync(join(file.parentPath, file.name)).size, 0);
}

/** The environment of a worker that is killed in its first write beyond `offset` of a file, after `part` of the bytes. */
function killedWhileWriting(offset: number, part: number) {
  const code = `
    import { open } from 'node:fs/promises';
    const any = await open(process.execPath);
    const { write } = Object.getPrototypeOf(any);
    Object.getPrototypeOf(any).write = async function (bytes, from, length, at) {
      if (!(at > ${offset})) return write.apply(this, arguments);
      await write.call(this, bytes, from, Math.floor(length * ${part}), at);
      process.kill(process.pid, 'SIGKILL');
    };
    await any.close();`;
  return { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(code)}` };
}

test('a sync of 100,000 rows whose worker is killed twice writes each row once, and stores little', async () => {
  const [, flow] = /```yaml\n(name: export-orders\n.*?)```/s.exec(
    readFileSync(`${ROOT}docs/reference/actions.md`, 'utf8'),
  )!;
  const stack = await startStack({
    worker: false,
    files: { 'flows/export-orders.yaml': flow },
    // With the lowest threshold every page is in the store, and none in history. The run continues as new often.
    env: { STEPTRAIL_PAYLOAD_STORE: 'payloads', STEPTRAIL_PAYLOAD_THRESHOLD: '4096' },
  });
  stack.configure({
    vars: { SHOP_URL: stack.receiver.url },
    history: { maxEvents: 300 },
  });
  stack.receiver.on('/orders', ({ query }) => {
    const from = Number(query.cursor ?? 0);
    const orders = Array.from({ length: PAGE_ROWS }, (_, index) => order(from + index));
    return { body: { orders, next: from + PAGE_ROWS < ROWS ? from + PAGE_ROWS : null } };
  });

  const first = await stack.startWorker(killedWhileWriting(500_000, 0.5));
  const executionId = await stack.mcp.start('export-orders');
  const file = join(stack.dir, `data/orders/${executionId}.csv`);
  async function deathOf({ child }: typeof first) {
    while (child.signalCode === null) {
      const reply = await stack.mcp.call('workflow_run_wait', { executionId, waitSeconds: 1 });
      expect(reply).toMatchObject({ done: false });
    }
  }
  await deathOf(first);
  expect(readFileSync(file, 'utf8').endsWith('\n')).toBe(false);
  // This one has written its whole page, and Temporal never hears of it.
  const second = await stack.startWorker(killedWhileWriting(1_500_000, 1));
  await deathOf(second);
  expect([first, second].map(({ child }) => child.signalCode)).toEqual(['SIGKILL', 'SIGKILL']);
  // The first page that was cut off had another attempt. This one is left to a retry of the run.
  await stack.mcp.call('workflow_execution_stop', { executionId, mode: 'terminate' });
  await stack.mcp.call('workflow_execution_retry', { executionId });
  await stack.startWorker();
  expect((await stack.mcp.finish(executionId)).status).toBe('COMPLETED');

  const lines = readFileSync(file, 'utf8').split('\n');
  const rows = Array.from({ length: ROWS }, (_, id) => order(id));
  const expected = ['id,customer,total', ...rows.map(({ id, customer, total }) => `${id},"${customer}",${total}`), ''];
  expect(lines.length).toBe(expected.length);
  expect(lines.find((line, index) => line !== expected[index])).toBeUndefined();

  const timesTheFile = bytesIn(join(stack.dir, 'payloads')) / statSync(file).size;
  expect(timesTheFile).toBeGreaterThan(1);
  expect(timesTheFile).toBeLessThanOrEqual(5);
}, 480_000);
