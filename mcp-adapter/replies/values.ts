import { truncate } from '../../core/json.js';
import { hideCredentials } from '../trail/hide-credentials.js';
import type { KnownCredentials } from '../trail/known-credentials.js';
import { bytesOf, readValues, truncatedStub, type PayloadValue } from '../trail/value.js';

/** The size of a `$truncated` stub without its preview. */
const STUB_BYTES = 48;

/** Like `readValues`, but a value of more than `limit` bytes becomes `{$truncated, bytes, preview}`. */
export function truncatePayloads(values: readonly PayloadValue[] | undefined, limit: number): unknown {
  const bytes = bytesOf(values);
  if (!values || bytes <= Math.max(limit, STUB_BYTES)) return readValues(values);
  // Each of these reads as a short `{$encoded, bytes}`.
  if (values.length <= 10 && values.every(({ isOpaque }) => isOpaque)) return readValues(values);
  const room = Math.max(0, limit - STUB_BYTES);
  const previews =
    room < 8
      ? ''
      : values
          .slice(0, 20)
          .map((value) => value.preview(room))
          .join(',');
  return truncatedStub(bytes, previews === '' ? '' : truncate(values.length > 1 ? `[${previews}]` : previews, room));
}

/** A step's input or output for display: truncated, and with its credentials hidden. */
export function showStepValues(
  values: readonly PayloadValue[] | undefined,
  limit: number,
  credentials: KnownCredentials | undefined,
): unknown {
  return hideCredentials(truncatePayloads(values, limit), credentials);
}
