import { isList } from '../core/json.js';
import { illFormedText } from '../core/text.js';

/**
 * A protobuf message in which `replace` has been applied to each string and map key that is not well formed. Users' values are
 * bytes by then, and stay as they are.
 */
export function mapProtoText<Message>(message: Message, replace: (text: string) => string): Message {
  function replaceIn(value: unknown): unknown {
    if (illFormedText(value) === undefined) return value;
    if (typeof value === 'string') return replace(value);
    if (isList(value)) return value.map(replaceIn);
    return Object.fromEntries(Object.entries(value as object).map(([key, item]) => [replace(key), replaceIn(item)]));
  }
  return replaceIn(message) as Message;
}
