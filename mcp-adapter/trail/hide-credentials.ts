/**
 * Hides the credentials that a run fetched or was given, which no worker knew to be secrets. This changes only what
 * is shown: history has them, and the run goes on with them.
 */
import { credentialsIn } from '../../core/credentials-in-text.js';
import { isCredentialName } from '../../core/credentials.js';
import { isList, isRecord, mapValues } from '../../core/json.js';

export const HIDDEN = '[hidden]';

/** A placeholder or a mask gives nothing away, and says which secret it stands for. */
const isMaskedAlready = (value: string): boolean => /^(\w+ )?\[(secret[^\]]*|hidden)\]$/.test(value);

function hideNamedValues(text: string): string {
  let [shown, at] = ['', 0];
  for (const { start, end } of credentialsIn(text)) {
    if (isMaskedAlready(text.slice(start, end))) continue;
    shown += text.slice(at, start) + HIDDEN;
    at = end;
  }
  return shown + text.slice(at);
}

const XML_ELEMENT = /<(?:\w{1,20}:)?(\w{1,60})>([^<]+)(?=<\/)/g;

function hideXmlElement(element: string, name: string, content: string): string {
  return isCredentialName(name) && !isMaskedAlready(content) ? element.slice(0, -content.length) + HIDDEN : element;
}

export function hideCredentialsInText(text: string): string {
  return hideNamedValues(text)
    .replace(XML_ELEMENT, hideXmlElement)
    .replace(/\b(Bearer )[\w.~+/=-]{16,}/g, `$1${HIDDEN}`)
    .replace(/(:\/\/[^\s/:@"]{0,200}:)[^\s/@"[]{1,200}@/g, `$1${HIDDEN}@`);
}

function hideField(value: unknown): unknown {
  const isEmpty = value === null || value === '' || typeof value === 'boolean';
  return isEmpty || (typeof value === 'string' && isMaskedAlready(value)) ? value : HIDDEN;
}

/** As in `{name: 'Authorization', value: '…'}`, which is how many APIs list headers and variables. */
function isCredentialPair(record: object): boolean {
  return Object.entries(record).some(
    ([field, item]) => /^(name|key)$/i.test(field) && typeof item === 'string' && isCredentialName(item),
  );
}

/** Deeper values come only from other programs' histories, and walking them would overflow the stack. */
const MOST_LEVELS = 500;

export function hideCredentials(value: unknown, levels = MOST_LEVELS): unknown {
  if (typeof value === 'string') return hideCredentialsInText(value);
  if (typeof value !== 'object' || value === null) return value;
  if (levels === 0) return HIDDEN;
  if (isList(value)) {
    // As in `--password VALUE`.
    const followsFlag = (before: unknown): boolean =>
      typeof before === 'string' && before.startsWith('--') && !before.includes('=') && isCredentialName(before);
    return value.map((item, index) =>
      followsFlag(value[index - 1]) ? hideField(item) : hideCredentials(item, levels - 1),
    );
  }
  const isPair = isCredentialPair(value);
  return mapValues(value as Record<string, unknown>, (item, name) => {
    const isCredential = isCredentialName(name) || (isPair && /^value$/i.test(name));
    if (!isCredential) return hideCredentials(item, levels - 1);
    // Other maps describe a credential, as a schema does, and their own fields say what to hide.
    if (isRecord(item)) return /cookies$/i.test(name) ? mapValues(item, hideField) : hideCredentials(item, levels - 1);
    return isList(item) ? item.map(hideField) : hideField(item);
  });
}
