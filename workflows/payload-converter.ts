/** How workflow code reads values. Temporal's own converter would round a long id that another SDK or its CLI sends. */
import {
  ApplicationFailure,
  BinaryPayloadConverter,
  CompositePayloadConverter,
  JsonPayloadConverter,
  UndefinedPayloadConverter,
  type Payload,
} from '@temporalio/common';
import { currentUpdateInfo, patched, workflowInfo } from '@temporalio/workflow';
import { quoteLongNumbers } from '../core/long-numbers.js';
import { PATCHES } from '../core/patches.js';

const utf8 = new TextDecoder();

class ExactJsonConverter extends JsonPayloadConverter {
  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- The SDK fixes this signature.
  override fromPayload<T>(payload: Payload): T {
    const text = utf8.decode(payload.data ?? undefined);
    const exactText = quoteLongNumbers(text);
    if (exactText === text) return JSON.parse(text) as T;
    if (!currentUpdateInfo()) return JSON.parse(patched(PATCHES.exactPayloads) ? exactText : text) as T;
    // A rejected update is not replayed, so it must not record a patch. An update that is in history was accepted by an
    // earlier release.
    if (workflowInfo().unsafe.isReplaying) return JSON.parse(text) as T;
    throw ApplicationFailure.nonRetryable(
      'The update holds a whole number with more digits than a double holds. Send it in quotes.',
      'INVALID_INPUT',
    );
  }
}

export const payloadConverter = new CompositePayloadConverter(
  new UndefinedPayloadConverter(),
  new BinaryPayloadConverter(),
  new ExactJsonConverter(),
);
