import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createOpenAI } from '@ai-sdk/openai';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { wrapLanguageModel, type JSONValue, type LanguageModel } from 'ai';
import { fetch as undiciFetch, Response } from 'undici';
import type { ModelSettings } from '../../project/settings/models.js';
import type { Env } from '../../project/project.js';
import type { BuiltInContext } from '../built-in.js';
import { dispatcherFor } from '../http/dispatcher.js';
import { normalizeCalls, normalizeReply } from './arguments.js';
import { withOutputLimitFor } from './chat-completions.js';

/** Local servers accept any key, such as `x`. Scrubbing a key that short would corrupt every reply. */
const MIN_KEY_LENGTH = 6;

/** The name under which the library looks for a compatible server's options. */
const COMPATIBLE = 'compatible';

function fetchFor(env: Env): typeof globalThis.fetch {
  const dispatcher = dispatcherFor(env);
  async function fetch(url: string, init: object): Promise<Response> {
    // A redirect would carry the key's header to another host.
    const response = await undiciFetch(url, { ...init, dispatcher, redirect: 'manual' });
    const isStream = response.headers.get('content-type')?.startsWith('text/event-stream') === true;
    return response.status === 200 && !isStream
      ? new Response(normalizeReply(await response.text()), response)
      : response;
  }
  return fetch as unknown as typeof globalThis.fetch;
}

function keyOf(
  name: string,
  { apiKeyEnv: variable }: ModelSettings,
  { host, secrets }: BuiltInContext,
): string | undefined {
  if (variable === undefined) return undefined;
  const key = host.project.env()[variable];
  return key !== undefined && key.length < MIN_KEY_LENGTH
    ? key
    : secrets.variable(variable, `The key of the model "${name}"`);
}

function providerModel(
  { provider, model, baseUrl: baseURL }: ModelSettings,
  access: { readonly apiKey: string | undefined; readonly fetch: typeof globalThis.fetch },
): Parameters<typeof wrapLanguageModel>[0]['model'] {
  const options = { ...access, baseURL };
  switch (provider) {
    case 'anthropic':
      return createAnthropic(options)(model);
    case 'openai':
      return createOpenAI(options).responses(model);
    case 'google':
      return createGoogleGenerativeAI(options)(model);
    case 'openai-compatible':
      return createOpenAICompatible({
        ...options,
        name: COMPATIBLE,
        transformRequestBody: (body) => withOutputLimitFor(baseURL, body),
      })(model);
  }
}

export function connect(name: string, settings: ModelSettings, context: BuiltInContext): LanguageModel {
  const access = { apiKey: keyOf(name, settings, context), fetch: fetchFor(context.host.project.env()) };
  return wrapLanguageModel({ model: providerModel(settings, access), middleware: normalizeCalls });
}

/** A model's `providerOptions`, under the name by which the library knows its provider. */
export function providerOptionsOf(settings: ModelSettings): Record<string, Record<string, JSONValue | undefined>> {
  const { provider, providerOptions = {} } = settings;
  if (provider === 'openai-compatible') return { [COMPATIBLE]: providerOptions };
  // History holds the whole conversation, so a run does not depend on OpenAI keeping it.
  if (provider === 'openai') return { openai: { store: false, ...providerOptions } };
  return { [provider]: providerOptions };
}
