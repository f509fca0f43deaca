import { log } from '@temporalio/activity';
import { jsonSchema, type AssistantContent, type JSONValue, type ModelMessage, type ToolSet } from 'ai';
import { ownValue } from '../../core/json.js';
import type { Message, ToolDescription, TurnInput, TurnOutput } from '../../core/model-turn.js';
import type { ModelSettings } from '../../project/settings/models.js';
import { ActionError } from '../action.js';
import type { BuiltInContext } from '../built-in.js';
import { keepReasoningFields, toChatMessage } from './chat-completions.js';
import { costOf } from './cost.js';
import { modelFailure, whyUnfinished } from './failures.js';
import { connect, providerOptionsOf } from './providers.js';
import { requestReply } from './reply.js';
import { describeTools, schemaFor } from './tools.js';
import { turnsUpTo } from './transcript.js';
import { usageOfReply } from './usage.js';

// The library prints its warnings to the console, beside the worker's JSON log.
globalThis.AI_SDK_LOG_WARNINGS = false;

type Parts = Exclude<AssistantContent, string>;

function toModelMessage(message: Message, { provider }: ModelSettings): ModelMessage[] {
  switch (message.role) {
    case 'user':
      return [{ role: 'user', content: message.text }];
    case 'assistant': {
      const parts = message.content as Parts | null;
      // Providers refuse an empty message.
      if (parts === null) return [];
      return [provider === 'openai-compatible' ? toChatMessage(parts) : { role: 'assistant', content: parts }];
    }
    case 'tool': {
      const { callId, name, output, isError } = message;
      const result =
        typeof output === 'string'
          ? ({ type: isError ? 'error-text' : 'text', value: output } as const)
          : ({ type: 'json', value: output as JSONValue } as const);
      return [{ role: 'tool', content: [{ type: 'tool-result', toolCallId: callId, toolName: name, output: result }] }];
    }
  }
}

/** With no `execute`, the library only reports calls. The workflow makes them. */
function toToolSet(tools: readonly ToolDescription[], { provider }: ModelSettings): ToolSet | undefined {
  if (tools.length === 0) return undefined;
  // Unless told otherwise, the Responses API makes every argument required, and the model then makes up values.
  const strict = provider === 'openai' ? false : undefined;
  return Object.fromEntries(
    tools.map(({ name, description, inputSchema }) => [
      name,
      { description, inputSchema: jsonSchema(schemaFor(provider, inputSchema)), strict },
    ]),
  );
}

/** The reply as the next turn must send it back. Null if it is empty. */
function contentOf(
  { messages, body }: { readonly messages: readonly ModelMessage[]; readonly body?: unknown },
  { provider }: ModelSettings,
): Parts | null {
  const parts = messages.find(({ role }) => role === 'assistant')?.content as Parts | undefined;
  if (!parts) return null;
  return provider === 'openai-compatible' ? keepReasoningFields(parts, body) : parts;
}

export async function takeTurn(input: TurnInput, context: BuiltInContext): Promise<TurnOutput> {
  const name = input.model;
  const settings = ownValue(context.settings.models, name);
  if (!settings)
    throw new ActionError(
      `steptrail.yaml has no model "${name}". Add models.${name} with its provider, model and baseUrl.`,
    );
  const model = connect(name, settings, context);
  const turns = await turnsUpTo(input, context.host.payloads);
  // The first turn lists the tools, and the workflow hands that list back in the second.
  const tools = turns[1]?.tools ?? (await describeTools(input.toolRequests ?? [], context));
  const instructions = turns[0]?.instructions;

  const result = await requestReply(settings, {
    model,
    system: instructions === '' ? undefined : instructions,
    messages: turns.flatMap(({ messages }) => messages).flatMap((message) => toModelMessage(message, settings)),
    tools: toToolSet(tools, settings),
    providerOptions: providerOptionsOf(settings),
    maxOutputTokens: settings.maxOutputTokens,
    temperature: settings.temperature,
    maxRetries: 0,
    abortSignal: context.signal,
  }).catch((error: unknown) => {
    throw modelFailure(error, name, settings, context.secrets);
  });

  for (const warning of input.turn === 1 ? (result.warnings ?? []) : []) {
    if (warning.type === 'unsupported')
      log.warn(`The model "${name}" does not take ${warning.feature}, so it was left out.`);
  }
  const tokens = usageOfReply(result.usage.raw);
  const usage = { ...tokens, costUsd: await costOf(settings, tokens, result.response.body) };
  const unfinished = whyUnfinished(name, settings, result);
  if (unfinished) {
    const options = { usage, body: { text: result.text }, retryable: unfinished.retryable };
    throw new ActionError(`The reply of the model "${name}" ${unfinished.reason}`, options);
  }
  return {
    text: result.text,
    toolCalls: result.toolCalls.map((call) => ({
      callId: call.toolCallId,
      name: call.toolName,
      arguments: call.input as unknown,
    })),
    content: contentOf(result.response, settings),
    usage,
    ...(input.turn === 1 && { tools }),
  };
}
