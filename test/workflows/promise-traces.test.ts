import { startStack, temporal } from '../support/stack.js';
import { until } from '../support/until.js';

test("a YAML run keeps no stack traces of its promises, and a TypeScript run beside it keeps the SDK's", async () => {
  const { mcp, namespace } = await startStack({
    files: {
      'flows/gated.yaml': { name: 'gated', steps: [{ id: 'gate', approval: {} }] },
      'flows/napping.ts': `
        import { sleep } from '@temporalio/workflow';
        export async function napping() {
          await sleep('1h');
        }`,
    },
  });
  async function framesOf(flow: string) {
    const executionId = await mcp.start(flow);
    await until(async () => (await mcp.steps(executionId)).some(({ status }) => status === 'WAITING'));
    return (await temporal(namespace, 'workflow', 'stack', '-w', executionId)).match(/\bat \S+( \(.*?\))?/g);
  }

  // The workflow function's own promise is made before its first line runs.
  expect(await framesOf('gated')).toHaveLength(1);
  expect(await framesOf('napping')).toContainEqual(expect.stringContaining('napping.ts'));
});
