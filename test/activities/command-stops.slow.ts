/** How a command and what it started come to an end. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onCleanup } from '../support/cleanup.js';
import { startStack, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';

let stack: Stack;

beforeAll(async () => {
  const worker = { heartbeatTimeout: '6s', heartbeatInterval: '1s', shutdownGrace: '1s' };
  stack = await startStack({ settings: { commands: { allow: ['bash'] }, worker } });
});

const script = (text: string) => ({ uses: 'command', with: { argv: ['bash', '-c', text] } });
const linesOf = (file: string) => {
  const path = join(stack.dir, 'data', file);
  return existsSync(path) ? readFileSync(path, 'utf8').trim().split('\n') : [];
};

/** Hangs the first time, and cleans up slowly and noisily on SIGTERM. The file `name` has its story. */
const slowToStop = (name: string) =>
  script(`
    if [ -e ${name} ]; then echo again >> ${name}; exit; fi
    trap 'echo cleaning; sleep 1; echo cleaned >> ${name}; exit 0' TERM
    echo began >> ${name}; sleep 600 & wait`);

async function begin(name: string, steps: object[]) {
  const executionId = await stack.mcp.start(stack.flow(name, { steps }));
  await until(() => linesOf(name).length > 0);
  return executionId;
}

async function cancel(executionId: string) {
  await stack.mcp.call('workflow_execution_stop', { executionId });
  expect((await stack.mcp.finish(executionId)).status).toBe('CANCELED');
}

/** Writes to both of the script's streams, and then to the file `name`, until it is killed. */
const service = (name: string) =>
  `nohup bash -ec 'until [ -e ${name}.go ]; do sleep 0.1; done; while :; do echo log; echo log >&2; echo $$ >> ${name}; sleep 0.1; done' &`;

async function expectToGoOn(name: string) {
  const before = linesOf(name).length;
  await until(() => linesOf(name).length > before + 3);
}

test.concurrent('a cancelled command cleans up before an undo begins', async () => {
  const first = { id: 'first', set: 1, undo: script('echo undone >> cancelled') };
  await cancel(await begin('cancelled', [first, { id: 'a', ...slowToStop('cancelled') }]));
  expect(linesOf('cancelled')).toEqual(['began', 'cleaned', 'undone']);
});

test.concurrent(
  'a process that ignores SIGTERM is killed before an undo begins, even when its parent has gone',
  async () => {
    const stubborn = script(`(trap '' TERM; while :; do echo alive >> deaf; sleep 0.05; done) & wait`);
    const first = { id: 'first', set: 1, undo: script('echo undone >> deaf; sleep 0.5') };
    await cancel(await begin('deaf', [first, { id: 'a', ...stubborn }]));
    expect(linesOf('deaf').at(-1)).toBe('undone');
  },
);

test.concurrent(
  'a command that times out cleans up before its next attempt, and its exit code 0 is no success',
  async () => {
    const executionId = await begin('late', [
      { id: 'a', ...slowToStop('late'), timeout: '5s', retry: { delay: '1ms' } },
    ]);
    await stack.mcp.finish(executionId);
    expect(linesOf('late')).toEqual(['began', 'cleaned', 'again']);
  },
);

test.concurrent('output that passes through a filter after the script has exited is kept', async () => {
  const steps = [{ id: 'a', ...script('exec > >(sort); echo b; echo a') }];
  const { result } = await stack.mcp.run(stack.flow('sorted', { steps, output: '${{ steps.a.output.stdout }}' }));
  expect(result).toBe('a\nb\n');
});

test.concurrent('what a failed script leaves behind is stopped before its next attempt', async () => {
  const failing = script(`
    if [ -e left ]; then echo again >> left; exit; fi
    (trap 'echo stopped >> left; exit' TERM; echo began >> left; sleep 600 & wait) &
    until [ -e left ]; do sleep 0.05; done; exit 1`);
  await stack.mcp.finish(await begin('left', [{ id: 'a', ...failing, retry: { delay: '1ms' } }]));
  expect(linesOf('left')).toEqual(['began', 'stopped', 'again']);
});

// These run one by one after the others, since they end the worker.
describe('with its worker', () => {
  test("a command fails and is retried when the worker's supervisor is killed", async () => {
    const orphan = script('if [ -e lost ]; then exit; fi; echo $PPID > lost; sleep 600');
    const executionId = await begin('lost', [{ id: 'a', ...orphan }]);
    process.kill(await until(() => Number(linesOf('lost')[0])), 'SIGKILL');
    expect((await stack.mcp.finish(executionId)).status).toBe('COMPLETED');
  });

  test.each(['SIGTERM', 'SIGKILL'] as const)(
    'on %s a command cleans up before its next attempt, and a service that a script left goes on',
    async (signal) => {
      const name = `service-${signal}`;
      const steps = [{ id: 'a', ...script(`${service(name)} seq 50000`), timeout: '20s', retry: { attempts: 1 } }];
      const output = "${{ [size(steps.a.output.stdout), steps.a.output.stdout.endsWith('50000\\n')] }}";
      expect((await stack.mcp.run(stack.flow(name, { steps, output }))).result).toEqual([288_894, true]);
      stack.write({ [`data/${name}.go`]: '' });
      await expectToGoOn(name);
      const pid = Number(linesOf(name)[0]);
      onCleanup(() => process.kill(pid, 'SIGKILL'));

      const executionId = await begin(signal, [{ id: 'a', ...slowToStop(signal), retry: { delay: '1ms' } }]);
      const [old, next] = [stack.worker, await stack.startWorker()];
      stack.worker = next;
      await old.kill(signal);
      await stack.mcp.finish(executionId);
      expect(linesOf(signal)).toEqual(['began', 'cleaned', 'again']);
      await expectToGoOn(name);
    },
  );
});
