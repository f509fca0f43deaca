/** Normalizes a tool call's arguments before the AI SDK reads them. */
import type { LanguageModelMiddleware } from 'ai';
import { isRecord, parseJson } from '../../core/json.js';
import { asRecord, asRecords } from '../../core/loose.js';

/** What gateways write for no arguments. PHP, for one, cannot tell an empty map from an empty list. */
const NO_ARGUMENTS = /^\s*(\[\s*\]|null|"")\s*$/;

/** Puts a long whole number, such as an id, in quotes. The library would round it, and a tool would get another id. */
function parseExactly(json: string): unknown {
  try {
    return parseJson(json);
  } catch {
    // The library reports text that is not JSON.
    return undefined;
  }
}

/** OpenAI's formats hold arguments as JSON text. Some gateways give the value itself, and the library refuses the reply. */
export function normalizeReply(json: string): string {
  const reply = parseExactly(json);
  if (!isRecord(reply)) return json;
  const calls = [
    ...asRecords(reply.choices).flatMap(({ message }) =>
      asRecords(asRecord(message).tool_calls).map((call) => call.function),
    ),
    ...asRecords(reply.output).filter(({ type }) => type === 'function_call'),
  ];
  for (const call of calls.filter(isRecord)) {
    if (typeof call.arguments !== 'string') Object.assign(call, { arguments: JSON.stringify(call.arguments ?? {}) });
  }
  return JSON.stringify(reply);
}

function normalizeCall<Part extends { readonly type: string }>(part: Part): Part {
  if (part.type !== 'tool-call' || !('input' in part) || typeof part.input !== 'string') return part;
  const value = NO_ARGUMENTS.test(part.input) ? {} : parseExactly(part.input);
  return value === undefined ? part : { ...part, input: JSON.stringify(value) };
}

export const normalizeCalls: LanguageModelMiddleware = {
  specificationVersion: 'v3',
  async wrapGenerate({ doGenerate }) {
    const result = await doGenerate();
    return { ...result, content: result.content.map(normalizeCall) };
  },
  async wrapStream({ doStream }) {
    const result = await doStream();
    const normalizing = new TransformStream({
      transform(part: { readonly type: string }, output) {
        output.enqueue(normalizeCall(part));
      },
    });
    return { ...result, stream: result.stream.pipeThrough(normalizing) };
  },
};
