import type { Payload, PayloadCodec } from '@temporalio/common';
import { NOT_WRITTEN, SteptrailError } from '../../core/errors.js';
import { messageOf } from '../../core/json.js';
import { fetchThroughProxy } from '../network/fetch.js';
import type { Env } from '../project.js';
import type { CodecServer } from '../temporal/target.js';
import { fromCodecBody, toCodecBody } from './payload.js';
import { sendWithRetries } from './send.js';

/** Callers wait on this, so a server that is down must not hold them up for long. */
const LIMITS = { attempts: 2, timeoutMs: 8000 };

/** A team's own codec server, called as the `temporal` CLI calls it. */
export function remoteCodec({ endpoint, auth: authorization }: CodecServer, namespace: string, env: Env): PayloadCodec {
  const base = endpoint.replaceAll('{namespace}', encodeURIComponent(namespace)).replace(/\/+$/, '');
  if (!/^https?:\/\//i.test(base) || !URL.canParse(base))
    throw new SteptrailError(
      'INVALID_INPUT',
      "TEMPORAL_CODEC_ENDPOINT, or the profile's codec.endpoint, must be an http or https URL.",
    );
  const headers = {
    'content-type': 'application/json',
    'x-namespace': namespace,
    ...(authorization !== undefined && { authorization }),
  };

  async function post(route: string, payloads: Payload[]): Promise<Payload[]> {
    if (payloads.length === 0) return [];
    try {
      const request = { method: 'POST', headers, body: JSON.stringify(toCodecBody(payloads)) };
      const { response, body } = await sendWithRetries(
        (signal) => fetchThroughProxy(env, `${base}/${route}`, { ...request, signal }),
        LIMITS,
      );
      if (!response.ok) throw new Error(`it answered ${response.status}`);
      const answered = fromCodecBody(JSON.parse(body.toString()));
      if (answered?.length !== payloads.length) throw new Error('it did not answer with one payload for each');
      return answered;
    } catch (error) {
      throw new SteptrailError(
        'UNAVAILABLE',
        `${route === 'encode' ? NOT_WRITTEN.codec : 'The codec server cannot decode'}: ${messageOf(error)}. Check TEMPORAL_CODEC_ENDPOINT and TEMPORAL_CODEC_AUTH, or the profile's codec.`,
      );
    }
  }

  return { encode: (payloads) => post('encode', payloads), decode: (payloads) => post('decode', payloads) };
}
