import { asRecord, asText } from './loose.js';
import { MODEL_ACTIVITY } from './names.js';

/** Whether a call is a built-in action that changes nothing. `input` is lazy, since few calls need it decoded. */
export function isBuiltInRead(action: string, input: () => unknown): boolean {
  if (action !== 'http') return action === 'file.read' || action === MODEL_ACTIVITY;
  const { url, method, body, files } = asRecord(input());
  const sent = asText(method) ?? (body === undefined && files === undefined ? 'GET' : 'POST');
  return url !== undefined && ['GET', 'HEAD'].includes(sent.toUpperCase());
}
