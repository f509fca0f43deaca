import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import {
  generateText,
  jsonSchema,
  type AssistantContent,
  type JSONValue,
  type LanguageModel,
  type ModelMessage,
  type ToolSet,
} from 'ai';
import { Agent, fetch as undiciFetch } from 'undici';
import type { ModelSettings } from '../../config/settings.js';
import { own } from '../../workflows/json.js';
import type { Message, ToolDescription, TurnInput, TurnOutput } from '../../workflows/model-turn.js';
import { readUsage, UNREPORTED_USAGE } from '../../workflows/usage.js';
import { ActionError } from '../action.js';
import type { BuiltInContext } from '../built-in.js';
import { modelFailure } from './failures.js';
import { describeTools } from './tools.js';
import { turnsUpTo } from './transcript.js';

// The library prints its warnings to the console, beside the worker's JSON log.
globalThis.AI_SDK_LOG_WARNINGS = false;

/** Node's own fetch gives up after five minutes, whatever the step's timeout. */
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
const fetch = ((url: string, init: object) =>
  undiciFetch(url, { ...init, dispatcher })) as unknown as typeof globalThis.fetch;

function connect(
  name: string,
  { provider, model, baseUrl, apiKeyEnv }: ModelSettings,
  { secrets }: BuiltInContext,
): LanguageModel {
  const variable = apiKeyEnv ?? (provider === 'anthropic' ? 'ANTHROPIC_API_KEY' : undefined);
  const apiKey = variable && secrets.variable(variable, `The key of the model "${name}"`);
  if (provider === 'anthropic')
    return createAnthropic({ apiKey, baseURL: baseUrl ?? 'https://api.anthropic.com/v1', fetch })(model);
  return createOpenAICompatible({ name: provider, apiKey, baseURL: baseUrl ?? '', fetch })(model);
}

function toModelMessage(message: Message): ModelMessage[] {
  switch (message.role) {
    case 'user':
      return [{ role: 'user', content: message.text }];
    case 'assistant':
      // Providers refuse an empty message.
      return message.content === null ? [] : [{ role: 'assistant', content: message.content as AssistantContent }];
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
function toToolSet(tools: readonly ToolDescription[]): ToolSet | undefined {
  if (tools.length === 0) return undefined;
  return Object.fromEntries(
    tools.map(({ name, description, inputSchema }) => [name, { description, inputSchema: jsonSchema(inputSchema) }]),
  );
}

export async function takeTurn(input: TurnInput, context: BuiltInContext): Promise<TurnOutput> {
  const name = input.model;
  const settings = own(context.settings.models, name);
  if (!settings)
    throw new ActionError(
      `steptrail.yaml has no model "${name}". Add models.${name} with its provider, model and baseUrl.`,
    );
  const model = connect(name, settings, context);
  const turns = await turnsUpTo(input, context.host.payloads);
  const tools = turns[1]?.tools ?? (await describeTools(input.toolRequests ?? [], context));
  const instructions = turns[0]?.instructions;

  const result = await generateText({
    model,
    system: instructions === '' ? undefined : instructions,
    messages: turns.flatMap(({ messages }) => messages).flatMap(toModelMessage),
    tools: toToolSet(tools),
    maxOutputTokens: settings.maxOutputTokens,
    temperature: settings.temperature,
    maxRetries: 0,
    abortSignal: context.signal,
  }).catch((error: unknown) => {
    throw modelFailure(error, name, settings);
  });

  // The library's own figures put 0 where the provider gave none.
  const usage = readUsage(result.usage.raw) ?? UNREPORTED_USAGE;
  const stopped = {
    length: `was cut off at its output limit. Raise models.${name}.maxOutputTokens in steptrail.yaml, or ask for less.`,
    'content-filter': "was stopped by the provider's content filter.",
    error: 'ended with an error.',
  };
  const reason = own(stopped, result.finishReason);
  if (reason !== undefined) {
    const options = { usage, body: { text: result.text }, retryable: result.finishReason === 'error' };
    throw new ActionError(`The reply of the model "${name}" ${reason}`, options);
  }
  return {
    text: result.text,
    toolCalls: result.toolCalls.map((call) => ({
      callId: call.toolCallId,
      name: call.toolName,
      arguments: call.input as unknown,
    })),
    content: result.response.messages.find(({ role }) => role === 'assistant')?.content ?? null,
    usage,
    ...(input.turn === 1 && { tools }),
  };
}
