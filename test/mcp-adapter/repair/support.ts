import { launch, ROOT } from '../../support/processes.js';
import type { Stack } from '../../support/stack.js';

/** A worker for workflows.ts, whose activities call the stack's receiver. */
export async function startPlainWorker(stack: Stack, taskQueues: string[], { release = 'first', buildId = '' } = {}) {
  const script = `${ROOT}test/mcp-adapter/repair/worker.js`;
  const env = { ...stack.env, RECEIVER: stack.receiver.url };
  const running = launch(process.execPath, [script, release, buildId, ...taskQueues], { env });
  await running.waitFor(/Worker ready/);
  return running;
}
