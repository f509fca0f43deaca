/** An agent's tool calls. Whatever goes wrong with one goes back to the model. */
import { asData } from '../../../core/action-call.js';
import type { Values } from '../../../core/approval.js';
import { truncate, isRecord, type JsonObject } from '../../../core/json.js';
import { joinPath } from '../../../core/label.js';
import type { Message, ToolCall, ToolDescription, ToolRequest } from '../../../core/model-turn.js';
import { suggest } from '../../../core/suggest.js';
import { approvalOfTool, toolNameOf } from '../../language/definition/agent-tool.js';
import type { AgentTool } from '../../language/definition/schema.js';
import { toolSchemaOf, withDefaults } from '../../language/definition/walk.js';
import { whySchemaRejects } from '../../recorder/checks.js';
import { StepFailure } from '../../recorder/failure.js';
import { ACTION_ATTEMPTS, retryInPlace, retryPolicy } from '../../recorder/retry.js';
import type { StepTrail, SubstepRole } from '../../recorder/step-trail.js';
import type { Plan } from '../../run-state.js';
import { timeoutAt, type ActiveNode } from '../environment.js';
import { settleAll } from '../settle.js';
import { retryPolicyOf } from '../step-retry.js';
import { actionSubstep, attemptTimeout, keyOf } from '../substeps.js';
import { askAboutCall, checkedCall, withoutUnsafeRetry, type CallToApprove } from './agent-approval.js';
import { callFlow, flowToolRequest } from './agent-flow-tool.js';
import { mcpOutput } from './mcp-output.js';

const NO_ARGUMENTS = { type: 'object', properties: {} };
const ALL_ARGUMENTS = '${{ args }}';

export function toolRequest(plan: Plan, tool: AgentTool): ToolRequest {
  const { mcp, only, description, input, uses = '', workflow, with: template } = tool;
  if (mcp !== undefined) return { mcp, only };
  const name = toolNameOf(tool) ?? '';
  // With neither `input` nor `with`, the model fills in the action's or the flow's own input.
  const withoutInput = template === undefined ? undefined : NO_ARGUMENTS;
  const inputSchema = input ? toolSchemaOf(input) : withoutInput;
  return workflow === undefined
    ? { name, description, inputSchema, uses }
    : flowToolRequest(plan, { name, description, inputSchema, workflow });
}

/** What the tool calls of one conversation share. */
export interface ToolCallContext {
  readonly tools: readonly ToolDescription[];
  readonly turn: number;
  /** By a tool's name: how often the model has called it. */
  readonly timesCalled: Map<string, number>;
}

/** A call of a tool that the step lists. */
interface KnownCall {
  readonly active: ActiveNode<'agent'>;
  readonly trail: StepTrail;
  readonly role: SubstepRole;
  readonly tool: ToolDescription;
  /** The entry of `tools` that the tool comes from. */
  readonly entry: AgentTool;
  /** Distinguishes its idempotency key from those of the step's other calls. */
  readonly callName: string;
  /** The path of its approval and of its child, as in `clerk/refund[0]` for the first call of `refund`. */
  readonly path: string;
}

/** An entry that names a server's tool comes before one for the whole server, in whatever order they are written. */
function entryOf({ node }: ActiveNode<'agent'>, { name, mcp }: ToolDescription): AgentTool | undefined {
  const { tools = [] } = node.agent;
  if (!mcp) return tools.find((entry) => toolNameOf(entry) === name);
  const ofServer = tools.filter((entry) => entry.mcp === mcp.server);
  return ofServer.find(({ only }) => only?.includes(mcp.tool)) ?? ofServer.find(({ only }) => !only);
}

/** Records why a call is not made. */
function refuse(trail: StepTrail, role: SubstepRole, args: unknown, reason: string): Promise<never> {
  return trail.instant(role, args, () => Promise.reject(new StepFailure('FAILED', reason)));
}

/** Shows in the trail a failure that came before any call, such as an expression's. */
function recordFailure({ trail, role }: KnownCall, args: unknown, error: unknown): Promise<never> {
  if (error instanceof StepFailure && !error.isRecorded) return refuse(trail, role, args, error.message);
  throw error;
}

function attemptAt(call: KnownCall, role: SubstepRole, args: unknown): Promise<unknown> {
  const { active, trail, tool, entry, callName, path } = call;
  const { uses = '', workflow, with: template = ALL_ARGUMENTS } = entry;
  if (workflow !== undefined) return callFlow(active, trail, role, { path, workflow, with: template, args });
  if (!tool.mcp) return actionSubstep(active, { uses, with: template }, callName, 'args').run(trail, role, args);
  const input = asData({ ...tool.mcp, arguments: args });
  return trail.action(role, {
    action: 'mcp',
    input,
    key: keyOf(active, callName, { action: 'mcp', input }, { template: ALL_ARGUMENTS, own: { args } }),
    timeoutMs: attemptTimeout(active),
    heartbeatTimeout: active.node.heartbeatTimeout,
    cancelsAt: timeoutAt(active),
  });
}

/** It is not `async`: one more `await` would reorder the commands of stored runs. */
function make(call: KnownCall, args: unknown): Promise<unknown> {
  const { active, trail, role, tool, entry } = call;
  const isApproved = approvalOfTool(entry) !== undefined;
  const isFlow = entry.workflow !== undefined;
  // A child that starts again repeats the steps that it had finished, whatever made it fail.
  const policy = isFlow && isApproved ? retryPolicy(undefined, 1) : retryPolicyOf(active, isFlow ? 1 : ACTION_ATTEMPTS);
  const made = retryInPlace(trail, policy, role, (tried) =>
    isApproved ? attemptAt(call, tried, args).catch(withoutUnsafeRetry) : attemptAt(call, tried, args),
  );
  return tool.mcp ? made.then(mcpOutput) : made.catch((error: unknown) => recordFailure(call, args, error));
}

/** Carries a message for the model that may be longer than a step's error. */
class ToolError extends Error {}

/**
 * A model assumes that a failed call did nothing, so this says when it may have. A timeout's message already says so.
 */
function failureText(error: StepFailure | ToolError): string {
  const mayHaveActed = error instanceof StepFailure && error.info.mayHaveActed && error.type !== 'TIMEOUT';
  return mayHaveActed ? `${error.message}\nThe call may have had its effect.` : error.message;
}

async function makeOnceApproved(call: KnownCall, asked: CallToApprove): Promise<unknown> {
  const { arguments: args, note } = await askAboutCall(call.active, call.trail, asked).catch((error: unknown) =>
    recordFailure(call, asked.proposed.arguments, error),
  );
  if (!args) throw new ToolError(note);
  if (note === undefined) return make(call, args);
  try {
    const output = await make(call, args);
    return `${note}\nIts result: ${typeof output === 'string' ? output : JSON.stringify(output)}`;
  } catch (error) {
    throw error instanceof StepFailure ? new ToolError(`${note}\nIt failed: ${failureText(error)}`) : error;
  }
}

/** Checks a call, and returns the function that makes it or records why it is refused. */
async function prepare(
  active: ActiveNode<'agent'>,
  trail: StepTrail,
  { tools, timesCalled }: ToolCallContext,
  { name, arguments: given }: ToolCall,
  callName: string,
): Promise<() => Promise<unknown>> {
  const role: SubstepRole = { kind: 'tool', name: truncate(name, 100) };
  const refusal = (reason: string) => (): Promise<never> => refuse(trail, role, given, reason);

  const tool = tools.find((each) => each.name === name);
  const entry = tool && entryOf(active, tool);
  if (!tool || !entry) {
    const names = tools.map((each) => each.name);
    return refusal(`There is no tool "${role.name}". ${suggest(role.name, names)}`);
  }
  if (!isRecord(given)) return refusal('The arguments are not a JSON object.');
  const times = timesCalled.get(name) ?? 0;
  timesCalled.set(name, times + 1);
  const path = joinPath(active.path, `${name}[${times}]`);
  const call: KnownCall = { active, trail, role, tool, entry, callName, path };

  const properties = tool.inputSchema.properties as Record<string, JsonObject> | undefined;
  const args = tool.mcp ? given : (withDefaults(properties, given) as Values);
  const approval = approvalOfTool(entry);
  if (approval) {
    const proposed = await checkedCall(tool.inputSchema, args);
    if (typeof proposed === 'string') return refusal(`The arguments are invalid: ${proposed}.`);
    return () => makeOnceApproved(call, { path, toolName: name, approval, proposed });
  }
  // Without `input` the schema is that of the action, the flow or the server, which checks it.
  const reason = entry.input && (await whySchemaRejects(tool.inputSchema, args, 'arguments'));
  return reason ? refusal(`The arguments are invalid: ${reason}.`) : () => make(call, args);
}

async function replyTo({ callId, name }: ToolCall, result: () => Promise<unknown>): Promise<Message> {
  try {
    return { role: 'tool', callId, name, output: await result() };
  } catch (error) {
    if (!(error instanceof StepFailure || error instanceof ToolError)) throw error;
    return { role: 'tool', callId, name, output: failureText(error), isError: true };
  }
}

/** Makes a turn's calls side by side. All are checked first, so that they start in the model's order. */
export async function callTools(
  active: ActiveNode<'agent'>,
  trail: StepTrail,
  conversation: ToolCallContext,
  calls: readonly ToolCall[],
): Promise<Message[]> {
  const prepared = await Promise.all(
    calls.map(
      async (call, index) =>
        [call, await prepare(active, trail, conversation, call, `tool${conversation.turn}.${index}`)] as const,
    ),
  );
  return settleAll(prepared.map(([call, result]) => replyTo(call, result)));
}
