/** Rebuilds a conversation from the inputs of its turns. */
import { Context } from '@temporalio/activity';
import { defaultPayloadConverter } from '@temporalio/common';
import { LRUCache } from 'lru-cache';
import { jsonBytes } from '../../core/json.js';
import { turnIdPrefix, type TurnInput } from '../../core/model-turn.js';
import type { Payloads } from '../../project/payloads/index.js';

const CACHE_BYTES = 128_000_000;

interface Turns {
  readonly inputs: readonly TurnInput[];
  readonly bytes: number;
}

const cache = new LRUCache<string, Turns>({ maxSize: CACHE_BYTES, sizeCalculation: ({ bytes }) => bytes });

/** Reads the earlier turns from the run's own history, where this worker has not seen them all. */
async function readTurns({ conversation, turn }: TurnInput, payloads: Payloads): Promise<Turns> {
  const { client, info } = Context.current();
  const inputs = new Map<number, TurnInput>();
  let nextPageToken: Uint8Array | undefined;
  while (inputs.size < turn - 1) {
    const page = await client.workflowService.getWorkflowExecutionHistory({
      namespace: info.namespace,
      execution: info.workflowExecution,
      nextPageToken,
    });
    for (const { activityTaskScheduledEventAttributes: scheduled } of page.history?.events ?? []) {
      const [payload] = scheduled?.input?.payloads ?? [];
      if (!payload || !scheduled?.activityId?.startsWith(turnIdPrefix(conversation))) continue;
      const input = defaultPayloadConverter.fromPayload<TurnInput>(await payloads.open(payload));
      if (input.turn < turn) inputs.set(input.turn, input);
    }
    nextPageToken = page.nextPageToken;
    if (nextPageToken.length === 0) break;
  }
  if (inputs.size < turn - 1) throw new Error(`History holds ${inputs.size} of the ${turn - 1} turns before this one.`);
  return { inputs: [...inputs.values()], bytes: jsonBytes([...inputs.values()]) };
}

/** The inputs of all turns of a conversation, up to and including this one. */
export async function turnsUpTo(input: TurnInput, payloads: Payloads): Promise<readonly TurnInput[]> {
  // A reset run shares a conversation's id with the run that it came from, but not its later turns.
  const key = `${Context.current().info.workflowExecution?.runId ?? ''}/${input.conversation}`;
  const cached = cache.get(key);
  if (cached && cached.inputs.length >= input.turn) return cached.inputs.slice(0, input.turn);
  const earlier = cached?.inputs.length === input.turn - 1 ? cached : await readTurns(input, payloads);
  const inputs = [...earlier.inputs, input];
  cache.set(key, { inputs, bytes: earlier.bytes + jsonBytes(input) });
  return inputs;
}
