/** The providers' wire formats: what a server demands of a request, and how it words a reply. */
import { refusalsBy } from '../../support/schema-rules.js';

export interface ToolUse {
  name: string;
  /** A string is sent as it is, where the format lets a model write broken JSON. */
  args: unknown;
  /** Sends `args` as a value where the format has JSON text, as some gateways do. */
  asValue?: true;
}

/** What a model says in one turn. */
export interface Said {
  text?: string;
  calls?: ToolUse[];
  /** The provider's own word for why the reply ended. */
  stop?: string;
  /** Replaces the provider's `usage` object. Null leaves it out. */
  usage?: object | null;
  reasoning?: string;
  /** For a streamed reply: the event before which it ends, and one to send in its place. */
  breaksOff?: { before: string; with?: object };
}

/** A request, in the same terms for all providers. */
export interface Heard {
  system: string;
  /** The user's texts, of which the first is the prompt. */
  texts: string[];
  tools: { name: string; description?: string; schema: any }[];
  /** From 1. */
  turn: number;
  /** Of every tool call so far, in order. */
  results: { id: string; text: string; isError?: boolean }[];
  callIds: string[];
}

const textOf = (content) => (typeof content === 'string' ? content : content.map(({ text }) => text).join(''));
const withRole = (messages, role) => messages.filter((message) => message.role === role);
const argumentText = (args) => (typeof args === 'string' ? args : JSON.stringify(args));
const callId = (turn: number, index: number) => `call_${turn}_${index}`;

const MISSING_SIGNATURE = 'Function call is missing a thought_signature in functionCall parts.';
const signature = (turn: number) => `signature-${turn}`;

/** Servers that speak chat completions, by the model that a request names. */
const DIALECTS = {
  groq: {
    reasoningField: 'reasoning',
    objection: (said) =>
      said.some((message) => 'reasoning_content' in message) && "property 'reasoning_content' is unsupported",
  },
  deepseek: {
    objection: (said) =>
      said.some((message) => message.tool_calls && !('reasoning_content' in message)) &&
      'The `reasoning_content` in the thinking mode must be passed back to the API.',
  },
  gemini: {
    signs: true,
    objection: (said) =>
      said.some(
        ({ tool_calls: calls }, index) =>
          calls && calls[0].extra_content?.google?.thought_signature !== signature(index + 1),
      ) && MISSING_SIGNATURE,
  },
  gpt: {
    objection: (_, { tools, reasoning_effort: effort }) =>
      tools &&
      effort !== 'none' &&
      "Function tools with reasoning_effort are not supported for gpt in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
  },
};

const chatCompletions = {
  path: '/v1/chat/completions',
  schemaRefusals: refusalsBy.OpenAI,
  objection: (body) => DIALECTS[body.model]?.objection(withRole(body.messages, 'assistant'), body),
  keyOf: (headers) => headers.authorization?.replace('Bearer ', ''),
  error: (message: string, code = 'invalid_request_error') => ({ error: { message, type: code, param: null, code } }),
  hear: ({ messages, tools = [] }): Heard => ({
    system: withRole(messages, 'system')[0]?.content ?? '',
    texts: withRole(messages, 'user').map(({ content }) => textOf(content)),
    tools: tools.map(({ function: { name, description, parameters } }) => ({ name, description, schema: parameters })),
    turn: withRole(messages, 'assistant').length + 1,
    results: withRole(messages, 'tool').map(({ tool_call_id: id, content }) => ({ id, text: textOf(content) })),
    callIds: messages.flatMap(({ tool_calls: calls = [] }) => calls.map(({ id }) => id)),
  }),
  usage: (input: number, output: number) => ({
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
  }),
  say: ({ text, calls = [], stop, reasoning }: Said, turn: number, { model }) => ({
    id: `chatcmpl-${turn}`,
    object: 'chat.completion',
    created: 1_700_000_000,
    choices: [
      {
        index: 0,
        finish_reason: stop ?? (calls.length > 0 ? 'tool_calls' : 'stop'),
        message: {
          role: 'assistant',
          content: text ?? null,
          [DIALECTS[model]?.reasoningField ?? 'reasoning_content']: reasoning,
          ...(calls.length > 0 && {
            tool_calls: calls.map(({ name, args, asValue }, index) => ({
              id: callId(turn, index),
              type: 'function',
              function: { name, arguments: asValue ? args : argumentText(args) },
              // Of calls that are made together, only the first is signed.
              ...(DIALECTS[model]?.signs &&
                index === 0 && { extra_content: { google: { thought_signature: signature(turn) } } }),
            })),
          }),
        },
      },
    ],
  }),
};

const blocks = (messages, role, type) =>
  withRole(messages, role)
    .flatMap(({ content }) => content)
    .filter((block) => block.type === type);

const anthropicMessages = {
  path: '/v1/messages',
  schemaRefusals: refusalsBy.Anthropic,
  objection({ messages, max_tokens: maxTokens, stream }) {
    // This is the rule of Anthropic's SDKs. Its server would take the request, and time out on a long reply.
    if (!stream && maxTokens > 21_333)
      return 'Streaming is required for operations that may take longer than 10 minutes.';
    return (
      blocks(messages, 'assistant', 'thinking').some(({ thinking, signature }) => signature !== `signed ${thinking}`) &&
      'Invalid `signature` in `thinking` block'
    );
  },
  keyOf: (headers) => (headers['anthropic-version'] ? headers['x-api-key'] : undefined),
  error: (message: string, type = 'invalid_request_error') => ({ type: 'error', error: { type, message } }),
  hear: ({ system = '', messages, tools = [] }): Heard => ({
    system: textOf(system),
    texts: blocks(messages, 'user', 'text').map(({ text }) => text),
    tools: tools.map(({ name, description, input_schema: schema }) => ({ name, description, schema })),
    turn: withRole(messages, 'assistant').length + 1,
    results: blocks(messages, 'user', 'tool_result').map((block) => ({
      id: block.tool_use_id,
      text: textOf(block.content),
      isError: block.is_error,
    })),
    callIds: blocks(messages, 'assistant', 'tool_use').map(({ id }) => id),
  }),
  usage: (input: number, output: number) => ({ input_tokens: input, output_tokens: output }),
  say: ({ text, calls = [], stop, reasoning }: Said, turn: number) => ({
    id: `msg_${turn}`,
    type: 'message',
    role: 'assistant',
    stop_reason: stop ?? (calls.length > 0 ? 'tool_use' : 'end_turn'),
    stop_sequence: null,
    content: [
      ...(reasoning ? [{ type: 'thinking', thinking: reasoning, signature: `signed ${reasoning}` }] : []),
      ...(text ? [{ type: 'text', text }] : []),
      ...calls.map(({ name, args }, index) => ({ type: 'tool_use', id: callId(turn, index), name, input: args })),
    ],
  }),
};

const ofType = (items, type) => items.filter((item) => item.type === type);

/** It keeps nothing between requests, as for an account with zero data retention. */
const openaiResponses = {
  path: '/v1/responses',
  schemaRefusals: refusalsBy.OpenAI,
  keyOf: chatCompletions.keyOf,
  error: chatCompletions.error,
  objection: ({ input }) =>
    input.some(
      ({ type, encrypted_content: content }) => type === 'item_reference' || (type === 'reasoning' && !content),
    ) && 'Item not found. Items are not persisted when `store` is set to false.',
  hear: ({ input, tools = [] }): Heard => {
    const isModels = (item) => item?.role === 'assistant' || ['reasoning', 'function_call'].includes(item?.type);
    // Unless a tool opts out of strict mode, all of its arguments become required.
    const normalized = (schema) => ({ ...schema, required: Object.keys(schema.properties ?? {}) });
    return {
      system: withRole(input, 'developer')[0]?.content ?? '',
      texts: withRole(input, 'user').map(({ content }) => textOf(content)),
      tools: tools.map(({ name, description, parameters, strict }) => ({
        name,
        description,
        schema: strict === false ? parameters : normalized(parameters),
      })),
      turn: input.filter((item, index) => isModels(item) && !isModels(input[index - 1])).length + 1,
      results: ofType(input, 'function_call_output').map(({ call_id: id, output }) => ({ id, text: output })),
      callIds: ofType(input, 'function_call').map(({ call_id: id }) => id),
    };
  },
  usage: (input: number, output: number) => ({
    input_tokens: input,
    output_tokens: output,
    total_tokens: input + output,
  }),
  say: ({ text, calls = [], stop, reasoning }: Said, turn: number, { include = [] as string[] }) => ({
    id: `resp_${turn}`,
    object: 'response',
    created_at: 1_700_000_000,
    status: stop ? 'incomplete' : 'completed',
    incomplete_details: stop ? { reason: stop } : null,
    output: [
      ...(reasoning
        ? [
            {
              type: 'reasoning',
              id: `rs_${turn}`,
              summary: [],
              encrypted_content: include.includes('reasoning.encrypted_content') ? `signed ${reasoning}` : null,
            },
          ]
        : []),
      ...(text
        ? [
            {
              type: 'message',
              id: `msg_${turn}`,
              role: 'assistant',
              content: [{ type: 'output_text', text, annotations: [] }],
            },
          ]
        : []),
      ...calls.map(({ name, args, asValue }, index) => ({
        type: 'function_call',
        id: `fc_${turn}_${index}`,
        call_id: callId(turn, index),
        name,
        arguments: asValue ? args : argumentText(args),
      })),
    ],
  }),
};

const partsWith = (contents, key) => contents.flatMap(({ parts }) => parts).flatMap((part) => part[key] ?? []);

const geminiContent = {
  path: '/v1/models/gemini-3-pro-preview:generateContent',
  usageKey: 'usageMetadata',
  schemaRefusals: refusalsBy.Gemini,
  keyOf: (headers) => headers['x-goog-api-key'],
  error: (message: string, status = 'INVALID_ARGUMENT') => ({ error: { code: 400, message, status } }),
  wrongKey: (key: string) => ({
    status: 400,
    body: {
      error: {
        code: 400,
        message: `API key not valid: ${key}`,
        status: 'INVALID_ARGUMENT',
        details: [{ reason: 'API_KEY_INVALID' }],
      },
    },
  }),
  objection({ contents, tools = [] as any[] }) {
    if (tools[0]?.functionDeclarations.some(({ name }) => !/^[a-z_]/i.test(name)))
      return 'Invalid function name. Must start with a letter or an underscore.';
    for (const [index, { parts }] of withRole(contents, 'model').entries()) {
      const firstCall = parts.find((part) => part.functionCall);
      if (firstCall && firstCall.thoughtSignature !== signature(index + 1)) return MISSING_SIGNATURE;
    }
    const count = (content, key) => partsWith(content ? [content] : [], key).length;
    return (
      contents.some(
        (content, index) => count(content, 'functionCall') !== count(contents[index + 1], 'functionResponse'),
      ) && 'The number of function response parts must equal the number of function call parts of the turn.'
    );
  },
  hear: ({ systemInstruction, contents, tools = [] }): Heard => ({
    system: textOf(systemInstruction?.parts ?? ''),
    texts: partsWith(withRole(contents, 'user'), 'text'),
    tools: (tools[0]?.functionDeclarations ?? []).map(({ name, description, parameters = { type: 'object' } }) => ({
      name,
      description,
      schema: parameters,
    })),
    turn: withRole(contents, 'model').length + 1,
    // A result is matched to its call by name and order.
    results: partsWith(contents, 'functionResponse').map(({ name, response }) => ({
      id: name,
      text: argumentText(response.content),
    })),
    callIds: partsWith(contents, 'functionCall').map(({ name }) => name),
  }),
  usage: (input: number, output: number) => ({
    promptTokenCount: input,
    candidatesTokenCount: output,
    totalTokenCount: input + output,
  }),
  say: ({ text, calls = [], stop = 'STOP', reasoning }: Said, turn: number) => ({
    candidates: [
      {
        finishReason: stop,
        content: {
          role: 'model',
          parts: [
            ...(reasoning ? [{ text: reasoning, thought: true }] : []),
            ...(text ? [{ text }] : []),
            ...calls.map(({ name, args }, index) => ({
              functionCall: { name, args },
              ...(index === 0 && { thoughtSignature: signature(turn) }),
            })),
          ],
        },
      },
    ],
  }),
};

export const FORMATS = {
  'openai-compatible': chatCompletions,
  anthropic: anthropicMessages,
  openai: openaiResponses,
  google: geminiContent,
};
export type Provider = keyof typeof FORMATS;
export const PROVIDERS = Object.keys(FORMATS) as Provider[];
