/** The placeholders that replace a scrubbed secret. Histories store both forms. */
import { isRecord } from './json.js';

/** The mask for messages and logs, which people read and may forward. It does not name the secret. */
export const MASK = '[secret]';

const NAMED_MASK_START = '[secret:';
const NAMED_MASK = /\[secret:(\w{1,200})\]/;

/** The mask for data. It names the secret, so that a step which would use the value can refuse it and say why. */
export function namedMask(secretName: string): string {
  return `${NAMED_MASK_START}${secretName.replace(/\W/g, '_').slice(0, 200)}]`;
}

export function secretMaskedInText(text: string): string | undefined {
  return text.includes(NAMED_MASK_START) ? NAMED_MASK.exec(text)?.[1] : undefined;
}

/** The name of a secret that was masked anywhere in a JSON value, its keys included. */
export function secretMaskedIn(value: unknown): string | undefined {
  if (typeof value === 'string') return secretMaskedInText(value);
  if (typeof value !== 'object' || value === null) return undefined;
  for (const part of isRecord(value) ? Object.entries(value).flat() : Object.values(value)) {
    const name = secretMaskedIn(part);
    if (name !== undefined) return name;
  }
  return undefined;
}

/** Removes the secrets' names from masks, so that data can be quoted in a message. */
export function withPlainMasks(text: string): string {
  return text.replace(new RegExp(NAMED_MASK, 'g'), MASK);
}

/** @param what The subject of the sentence, such as `The input of http`. */
export function maskedValueMessage(what: string, secretName: string): string {
  return (
    `${what} holds a mask where an earlier result matched the secret ${secretName} or a part of it, so its real value is not known. ` +
    `If ${secretName} need not be secret, move it to \`vars\` and repeat the step that gave that result. ` +
    'Otherwise leave that part out.'
  );
}
