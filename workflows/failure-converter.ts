import {
  DefaultFailureConverter,
  type PayloadConverter,
  type ProtoFailure,
  type SerializationContext,
} from '@temporalio/common';
import { stringifyJson } from '../core/json.js';
import { escapeLoneSurrogates } from '../core/text.js';
import { mapProtoText } from './proto-text.js';

function asText(value: unknown): string | undefined {
  if (value === undefined || value === null) return undefined;
  return typeof value === 'string' ? value : stringifyJson(value);
}

/**
 * The SDK's converter, except that a failure's message, type and stack are always well-formed text. Anything else
 * cannot be encoded for the SDK's core, which shuts the worker down, and then the next worker that takes the run.
 */
export class WellFormedFailureConverter extends DefaultFailureConverter {
  override errorToFailure(error: unknown, payloads: PayloadConverter, context?: SerializationContext): ProtoFailure {
    const failure = super.errorToFailure(error, payloads, context);
    const { applicationFailureInfo: info } = failure;
    // An error is often made from an API's answer, whose `type` or `message` may turn out to be a number or a list.
    failure.message = asText(failure.message);
    if (info) info.type = asText(info.type);
    return mapProtoText(failure, escapeLoneSurrogates);
  }
}

/** The SDK loads this by its path. */
export const failureConverter = new WellFormedFailureConverter();
