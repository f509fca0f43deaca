/** An agent's tool calls. Whatever goes wrong with one goes back to the model. */
import { asData } from '../../../core/action-call.js';
import { clip, isRecord, type JsonObject } from '../../../core/json.js';
import type { Message, ToolCall, ToolDescription, ToolRequest } from '../../../core/model-turn.js';
import { suggest } from '../../../core/suggest.js';
import type { AgentTool } from '../../language/definition/schema.js';
import { toolSchemaOf, withDefaults } from '../../language/definition/walk.js';
import { whySchemaRejects } from '../../recorder/checks.js';
import { StepFailure } from '../../recorder/failure.js';
import { ACTION_ATTEMPTS, retryInPlace, retryPolicy } from '../../recorder/retry.js';
import type { StepTrail, SubstepRole } from '../../recorder/step-trail.js';
import { timeoutAt, type ActiveNode } from '../environment.js';
import { settleAll } from '../settle.js';
import { actionSubstep, attemptTimeout, keyOf } from '../substeps.js';
import { mcpOutput } from './mcp-output.js';

const NO_ARGUMENTS = { type: 'object', properties: {} };

export function toolRequest({
  mcp,
  only,
  name = '',
  description,
  input,
  uses = '',
  with: template,
}: AgentTool): ToolRequest {
  if (mcp !== undefined) return { mcp, only };
  if (input) return { name, description, inputSchema: toolSchemaOf(input), uses };
  // With neither `input` nor `with`, the model fills in the action's own input.
  return { name, description, inputSchema: template === undefined ? undefined : NO_ARGUMENTS, uses };
}

/** Checks a call, and gives the function that makes it or records why it is refused. */
async function prepare(
  active: ActiveNode<'agent'>,
  trail: StepTrail,
  tools: readonly ToolDescription[],
  call: ToolCall,
  slot: string,
): Promise<() => Promise<unknown>> {
  const role: SubstepRole = { kind: 'tool', name: clip(call.name, 100) };
  const refuse = (reason: string) => (): Promise<never> =>
    trail.instant(role, call.arguments, () => Promise.reject(new StepFailure('FAILED', reason)));
  const policy = retryPolicy(active.node.retry, ACTION_ATTEMPTS);

  const tool = tools.find(({ name }) => name === call.name);
  if (!tool)
    return refuse(
      `There is no tool "${role.name}". ${suggest(
        role.name,
        tools.map(({ name }) => name),
      )}`,
    );
  if (!isRecord(call.arguments)) return refuse('The arguments are not a JSON object.');
  if (tool.mcp) {
    const input = asData({ ...tool.mcp, arguments: call.arguments });
    const action = {
      action: 'mcp',
      input,
      key: keyOf(active, slot, { action: 'mcp', input }, { template: '${{ args }}', own: { args: call.arguments } }),
      timeoutMs: attemptTimeout(active),
      heartbeatTimeout: active.node.heartbeatTimeout,
      cancelsAt: timeoutAt(active),
    };
    return async () => mcpOutput(await retryInPlace(trail, policy, role, (tried) => trail.action(tried, action)));
  }

  const args = withDefaults(tool.inputSchema.properties as Record<string, JsonObject> | undefined, call.arguments);
  const {
    uses = '',
    input,
    with: template = '${{ args }}',
  } = active.node.agent.tools?.find(({ name }) => name === call.name) ?? {};
  // Without `input` the schema is the action's, and the action checks it.
  const reason = input && (await whySchemaRejects(tool.inputSchema, args, 'arguments'));
  if (reason) return refuse(`The arguments are invalid: ${reason}.`);
  const action = actionSubstep(active, { uses, with: template }, slot, 'args');
  return () =>
    retryInPlace(trail, policy, role, (tried) => action.run(trail, tried, args)).catch((error: unknown) => {
      if (error instanceof StepFailure && !error.isRecorded) return refuse(error.message)();
      throw error;
    });
}

async function replyTo({ callId, name }: ToolCall, make: () => Promise<unknown>): Promise<Message> {
  try {
    return { role: 'tool', callId, name, output: await make() };
  } catch (error) {
    if (!(error instanceof StepFailure)) throw error;
    return { role: 'tool', callId, name, output: error.message, isError: true };
  }
}

/** Makes a turn's calls side by side. All are checked first, so that they start in the model's order. */
export async function callTools(
  active: ActiveNode<'agent'>,
  trail: StepTrail,
  { tools, turn }: { readonly tools: readonly ToolDescription[]; readonly turn: number },
  calls: readonly ToolCall[],
): Promise<Message[]> {
  const prepared = await Promise.all(
    calls.map(
      async (call, index) => [call, await prepare(active, trail, tools, call, `tool${turn}.${index}`)] as const,
    ),
  );
  return settleAll(prepared.map(([call, make]) => replyTo(call, make)));
}
