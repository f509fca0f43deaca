import type { WorkflowHandle } from '@temporalio/client';
import { handler, helpersFor } from '../../support/flows.js';
import { post, type Stack } from '../../support/stack.js';
import { until } from '../../support/until.js';

const ID = { id: '${{ execution.id }}' };

/** The source of the flow `newest`, which holds its slot until the signal `go`. More flows can use its `input` and `run`. */
export const NEWEST_IN_CODE = `
  import { condition, defineSignal, setHandler } from '@temporalio/workflow';
  import { defineWorkflow } from 'steptrail/workflow';
  import { z } from 'zod';
  async function run({ n }: { n: number }) {
    const heard: unknown[] = [];
    setHandler(defineSignal<[unknown]>('go'), (word) => void heard.push(word));
    await condition(() => heard.length > 0);
    return { n, heard };
  }
  const input = z.object({ n: z.int(), team: z.string().default('a') });
  export const newest = defineWorkflow({ input, concurrency: { limit: 1, onFull: 'latest' }, run });
`;

/** Shorthands for flows that say when they begin, and then hold their slot until the signal `go`. */
export function slotHelpers(stack: () => Stack) {
  const helpers = helpersFor(stack);
  const idsAt = (path: string, prefix: string) =>
    helpers
      .bodies(path)
      .map(({ id }) => id)
      .filter((id) => id.startsWith(prefix));
  const diagnosed = (executionId: string, code: string, summary = /./) =>
    until(async () => {
      const diagnosis = await stack().mcp.diagnose(executionId);
      return diagnosis.code === code && summary.test(diagnosis.summary) && diagnosis;
    });
  const start = (name: string, executionId: string, input?: unknown) => stack().mcp.start(name, input, { executionId });
  return {
    ...helpers,
    start,
    diagnosed,
    holdingFlow: (name: string, concurrency: object, more = {}) =>
      stack().flow(name, {
        concurrency,
        steps: [post('begin', '/begin', { undo: handler('/undo', ID) }, ID), { id: 'hold', wait: { signal: 'go' } }],
        ...more,
      }),
    /** The executions with this start of an id that have begun, in order. */
    begun: (prefix: string) => idsAt('/begin', prefix),
    undone: (prefix: string) => idsAt('/undo', prefix),
    async startHolder(name: string, executionId: string, input?: unknown) {
      await start(name, executionId, input);
      await until(() => idsAt('/begin', executionId).length > 0);
    },
    async startWaiter(name: string, executionId: string, input?: unknown) {
      await start(name, executionId, input);
      return diagnosed(executionId, 'WAITING_FOR_SLOT', /number \d+/);
    },
    async release(executionId: string) {
      await helpers.signal(executionId, 'go');
      return stack().mcp.finish(executionId);
    },
  };
}

/** The id of the keeper that an execution asked, as its history has it. */
export async function keeperOf(handle: WorkflowHandle): Promise<string> {
  const { events } = await handle.fetchHistory();
  const results = events!.flatMap((event) => event.markerRecordedEventAttributes?.details?.result?.payloads ?? []);
  return results
    .map(({ data }) => /steptrail\.slots\/[\da-f]{32}/.exec(Buffer.from(data ?? []).toString()))
    .find(Boolean)![0];
}
