import { startReceiver } from '../../support/receiver.js';
import { anthropicStream } from './anthropic-stream.js';
import { FORMATS, PROVIDERS, type Heard, type Provider, type Said } from './wire-formats.js';

export const MODEL_KEY = 'sk-test-4f9a7c21e8b6d305';
export const MODEL_ENV = { TEST_MODEL_KEY: MODEL_KEY };

/** The library goes by the name to tell what a model can do. */
const MODEL_NAMES = { anthropic: 'claude-sonnet-4-6', openai: 'gpt-5.4', google: 'gemini-3-pro-preview' };

/** A tool's argument that the server writes as a JSON number, with all its digits. */
export const longNumber = (digits: string) => `digits:${digits}`;

const PRICE = { input: 2, output: 10 };

export interface Refusal {
  status: number;
  message?: string;
  code?: string;
  headers?: Record<string, string>;
  /** In place of the provider's error object. */
  body?: unknown;
}

export type Request = Heard & { at: number; body: any };
type Reply = Said | Refusal;
/** `count` is 1 for the conversation's first request, and counts retries too. */
export type Script = (heard: Heard, count: number) => Reply | Promise<Reply>;

/** One reply for each request. The last is repeated. */
export const inOrder =
  (...replies: Reply[]): Script =>
  (_, count) =>
    replies[count - 1] ?? replies.at(-1)!;

/** Why any provider would answer a request with 400. */
function malformed({ tools, results, callIds, texts }: Heard): string | undefined {
  if (tools.some(({ name }) => !/^[\w-]{1,64}$/.test(name))) return 'A tool name is invalid.';
  if (tools.some(({ schema }) => schema?.type !== 'object')) return 'A tool schema is not of type object.';
  if (String(results.map(({ id }) => id)) !== String(callIds)) return 'Each tool call must have one result.';
  return texts.includes('') ? 'Text must not be empty.' : undefined;
}

/** A loopback server that speaks each provider's format. A conversation follows the script that its prompt names. */
export async function startModelServer() {
  const receiver = await startReceiver();
  const conversations = new Map<string, ReturnType<typeof script>>();

  function script(prompt: string, reply: Script) {
    const conversation = {
      reply,
      requests: [] as Request[],
      /** The sum of the counts that the server made up for this conversation. */
      billed: { inputTokens: 0, outputTokens: 0, totalTokens: 0, costUsd: 0 },
    };
    conversations.set(prompt, conversation);
    return conversation;
  }

  for (const format of Object.values<any>(FORMATS)) {
    const refuse = ({ status, message = 'Refused', code, headers, body = format.error(message, code) }: Refusal) => ({
      status,
      headers,
      body,
    });
    receiver.on(format.path, async ({ body, headers, at }) => {
      const heard = format.hear(body);
      const conversation = [...conversations].find(([prompt]) => heard.texts[0].split('\n')[0] === prompt)?.[1];
      if (!conversation) return refuse({ status: 400, message: `No script for ${heard.texts[0]}` });
      const count = conversation.requests.push({ ...heard, at, body });
      const key = format.keyOf(headers);
      if (key !== MODEL_KEY && body.model !== 'keyless')
        return refuse(
          format.wrongKey?.(key) ?? {
            status: 401,
            message: `Incorrect API key provided: ${key}`,
            code: 'authentication_error',
          },
        );
      const message =
        format.objection(body) ||
        malformed(heard) ||
        heard.tools.flatMap(({ schema }) => format.schemaRefusals(schema))[0];
      if (message) return refuse({ status: 400, message });

      const reply = await conversation.reply(heard, count);
      if ('status' in reply) return refuse(reply);
      const [input, output] = [100 + 17 * count, 10 + 3 * count];
      conversation.billed.inputTokens += input;
      conversation.billed.outputTokens += output;
      conversation.billed.totalTokens += input + output;
      const { inputTokens, outputTokens } = conversation.billed;
      conversation.billed.costUsd = (inputTokens * PRICE.input + outputTokens * PRICE.output) / 1e6;
      const usage = reply.usage === undefined ? format.usage(input, output) : (reply.usage ?? undefined);
      const answer = { ...format.say(reply, heard.turn, body), model: body.model, [format.usageKey ?? 'usage']: usage };
      const [type, text] = body.stream
        ? ['text/event-stream', anthropicStream(answer, reply.breaksOff)]
        : ['application/json', JSON.stringify(answer)];
      // JSON.stringify cannot write a number of that many digits.
      return { headers: { 'content-type': type }, body: text.replace(/\\?"digits:(\d+)\\?"/g, '$1') };
    });
  }

  const settings = (provider: Provider, more = {}) => ({
    provider,
    model: MODEL_NAMES[provider] ?? 'test-model',
    baseUrl: `${receiver.url}/v1`,
    apiKeyEnv: 'TEST_MODEL_KEY',
    price: PRICE,
    ...more,
  });
  return {
    script,
    settings,
    /** For steptrail.yaml: a model named after each provider, and `default`. */
    models: {
      default: settings('openai-compatible'),
      ...Object.fromEntries(PROVIDERS.map((provider) => [provider, settings(provider)])),
    },
  };
}

export type ModelServer = Awaited<ReturnType<typeof startModelServer>>;
