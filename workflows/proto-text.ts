import { isList } from '../core/json.js';
import { illFormedText } from '../core/text.js';

/**
 * A protobuf message in which `mend` has replaced each string and map key that is not well formed. Users' values are
 * bytes by then, and stay as they are.
 */
export function mapProtoText<Message>(message: Message, mend: (text: string) => string): Message {
  function mended(value: unknown): unknown {
    if (illFormedText(value) === undefined) return value;
    if (typeof value === 'string') return mend(value);
    if (isList(value)) return value.map(mended);
    return Object.fromEntries(Object.entries(value as object).map(([key, item]) => [mend(key), mended(item)]));
  }
  return mended(message) as Message;
}
