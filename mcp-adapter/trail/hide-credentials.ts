/**
 * Hides the credentials that a run fetched or was given, which no worker knew to be secrets. This changes only what
 * is shown: history has them, and the run goes on with them.
 */
import { credentialsIn } from '../../core/credentials-in-text.js';
import { isCredentialName } from '../../core/credentials.js';
import { isList, isRecord, mapValues } from '../../core/json.js';
import { HIDDEN, type KnownCredentials } from './known-credentials.js';

/** Returns the text that replaces a credential. */
type Hide = (credential: unknown) => string;

/** A placeholder or a mask gives nothing away, and says which secret it stands for. */
const isMaskedAlready = (value: string): boolean => /^(\w+ )?\[(secret[^\]]*|hidden)\]$/.test(value);

function hideNamedValues(text: string, hide: Hide): string {
  let [shown, at] = ['', 0];
  for (const { start, end } of credentialsIn(text)) {
    const value = text.slice(start, end);
    if (isMaskedAlready(value)) continue;
    shown += text.slice(at, start) + hide(value);
    at = end;
  }
  return shown + text.slice(at);
}

const XML_ELEMENT = /<(?:\w{1,20}:)?(\w{1,60})>([^<]+)(?=<\/)/g;

function hideInText(text: string, hide: Hide): string {
  const hideEnd = (whole: string, value: string): string => whole.slice(0, -value.length) + hide(value);
  return hideNamedValues(text, hide)
    .replace(XML_ELEMENT, (element, name: string, content: string) =>
      isCredentialName(name) && !isMaskedAlready(content) ? hideEnd(element, content) : element,
    )
    .replace(/\bBearer ([\w.~+/=-]{16,})/g, hideEnd)
    .replace(/:\/\/[^\s/:@"]{0,200}:([^\s/@"[]{1,200})(?=@)/g, hideEnd);
}

/** As in `{name: 'Authorization', value: '…'}`, which is how many APIs list headers and variables. */
function isCredentialPair(record: object): boolean {
  return Object.entries(record).some(
    ([field, item]) => /^(name|key)$/i.test(field) && typeof item === 'string' && isCredentialName(item),
  );
}

/** As in `--password VALUE`. */
function isCredentialFlag(word: unknown): boolean {
  return typeof word === 'string' && word.startsWith('--') && !word.includes('=') && isCredentialName(word);
}

/** Deeper values come only from other programs' histories, and walking them would overflow the stack. */
const MAX_LEVELS = 500;

/** @param showText Gives what is shown of a key, or of a text that is under no credential's name. */
function hideByName(root: unknown, hide: Hide, showText: (text: string) => string): unknown {
  function hideField(value: unknown): unknown {
    const isEmpty = value === null || value === '' || typeof value === 'boolean';
    return isEmpty || (typeof value === 'string' && isMaskedAlready(value)) ? value : hide(value);
  }
  function walk(value: unknown, levels: number): unknown {
    if (typeof value === 'string') return showText(value);
    if (typeof value !== 'object' || value === null) return value;
    if (levels === 0) return HIDDEN;
    if (isList(value))
      return value.map((item, index) =>
        isCredentialFlag(value[index - 1]) ? hideField(item) : walk(item, levels - 1),
      );
    const isPair = isCredentialPair(value);
    function show(name: string, item: unknown): unknown {
      const isCredential = isCredentialName(name) || (isPair && /^value$/i.test(name));
      if (!isCredential) return walk(item, levels - 1);
      // Other maps describe a credential, as a schema does, and their own fields say what to hide.
      if (isRecord(item)) return /cookies$/i.test(name) ? mapValues(item, hideField) : walk(item, levels - 1);
      return isList(item) ? item.map(hideField) : hideField(item);
    }
    const shown = new Map<string, unknown>();
    for (const [name, item] of Object.entries(value)) {
      const key = showText(name);
      // Two keys that look the same once hidden must still be two entries.
      shown.set(shown.has(key) ? `${key} (${shown.size + 1})` : key, show(name, item));
    }
    return Object.fromEntries(shown);
  }
  return walk(root, MAX_LEVELS);
}

export function hideCredentialsInText(text: string, known?: KnownCredentials): string {
  const shown = hideInText(text, () => HIDDEN);
  return known ? known.hideIn(shown) : shown;
}

/** Hides what is under a credential's name, and the `known` values under any name. */
export function hideCredentials(value: unknown, known?: KnownCredentials): unknown {
  return hideByName(
    value,
    () => HIDDEN,
    (text) => hideCredentialsInText(text, known),
  );
}

/** The texts that a value holds under credentials' names. A definition's templates only say where to get one. */
export function credentialsByName(value: unknown): string[] {
  const found: string[] = [];
  const isTemplate = (text: string): boolean => text.includes('${{');
  const keep: Hide = (credential) => {
    if (typeof credential === 'string' && !isTemplate(credential)) found.push(credential);
    return HIDDEN;
  };
  hideByName(value, keep, (text) => (isTemplate(text) ? text : hideInText(text, keep)));
  return found;
}
