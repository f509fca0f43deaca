/**
 * A worker that encodes its failures fails a query with the words "Encoded failure". The failure itself comes in the
 * call's trailers, which the SDK's client drops. SDKs that are built on Core send it only when the replay fails.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import { InterceptingCall, type Interceptor, type Metadata } from '@grpc/grpc-js';
import proto from '@temporalio/proto';
import { SteptrailError } from '../../core/errors.js';
import { truncate, messageOf } from '../../core/json.js';
import { errorText, isEncrypted } from '../trail/failure.js';
import type { PayloadDecoder } from './decode.js';
import { parseFailure } from './parse/failure.js';

export const ENCODED_FAILURE = /\bEncoded failure\b/;
export const CODEC_ADVICE = 'To read it, set STEPTRAIL_ENCRYPTION_KEYS or TEMPORAL_CODEC_ENDPOINT as its workers need.';

/** Stands before the call's own error, so that whoever asks for the worker's words gets the decoded ones. */
class DecodedQueryError extends Error {
  override name = 'DecodedQueryError';
}

const lastCall = new AsyncLocalStorage<{ trailers?: Metadata }>();

/** Keeps the trailers of the calls that are made within `withDecodedFailure`. */
export const keepingTrailers: Interceptor = (options, nextCall) => {
  const kept = lastCall.getStore();
  return new InterceptingCall(
    nextCall(options),
    kept && {
      start(metadata, _listener, next) {
        next(metadata, {
          onReceiveStatus(status, pass) {
            kept.trailers = status.metadata;
            pass(status);
          },
        });
      },
    },
  );
};

function failureIn(trailers: Metadata | undefined): unknown {
  const [status] = trailers?.get('grpc-status-details-bin') ?? [];
  if (status === undefined || typeof status === 'string') return undefined;
  const detail = proto.google.rpc.Status.decode(status).details.find((any) =>
    any.type_url?.endsWith('.QueryFailedFailure'),
  );
  return detail?.value && proto.temporal.api.errordetails.v1.QueryFailedFailure.decode(detail.value).failure;
}

async function whyItFailed(decoder: PayloadDecoder, raw: unknown): Promise<string> {
  const { parsed: failure } = await decoder.decode((read) => parseFailure(raw, read));
  if (!failure)
    return "The query failed, and its error is not known: the worker encodes its failures, and its SDK sent only the placeholder, as TypeScript's and Python's do for a query's handler. No key would help. Check the query's name and input, or have the handler return its error.";
  return isEncrypted(failure)
    ? `The query failed in the worker, which encrypts its failures. ${CODEC_ADVICE}`
    : `The query failed in the worker: ${truncate(errorText(failure), 1000)}`;
}

/** Makes a query. If its failure is encoded, the error has that decoded, or says why it cannot. */
export async function withDecodedFailure<T>(decoder: PayloadDecoder, query: () => Promise<T>): Promise<T> {
  const kept: { trailers?: Metadata } = {};
  try {
    return await lastCall.run(kept, query);
  } catch (error) {
    if (!ENCODED_FAILURE.test(messageOf(error))) throw error;
    const why = await whyItFailed(decoder, failureIn(kept.trailers));
    throw new SteptrailError('INVALID_INPUT', why, { cause: new DecodedQueryError(why, { cause: error }) });
  }
}
