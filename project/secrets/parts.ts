/** A structured secret can come back in pieces, as a JSON key file does once it is parsed. */
import { credentialsIn } from '../../core/credentials-in-text.js';
import { isCredentialName } from '../../core/credentials.js';
import { isList, isRecord, parseJson } from '../../core/json.js';

/** Fields that key files and database secrets have beside the secret, with values that ordinary answers hold too. */
const PUBLIC_FIELD =
  /^(type|kty|alg|use|engine|region|host|hostname|port|project_id|universe_domain|auth_uri|token_uri|\w*x509_cert_url|redirect_uris?|javascript_origins|scopes?|token_type|grant_type)$/i;
/** These hold words such as `postgres` or `production`. Some APIs take a token as the user's name, and that stays secret. */
const NAME_FIELD = /^(user|user_?name|db_?name|database|schema|env|environment|stage)$/i;

const MIN_TOKEN_LENGTH = 20;
/** A shorter line of a key, such as its last, could match by chance. */
const MIN_KEY_LINE_LENGTH = 16;
const MAX_LEVELS = 10;

/** Long, and mixes letters and digits, as the end of a chat webhook's URL does. */
function looksLikeToken(text: string): boolean {
  return text.length >= MIN_TOKEN_LENGTH && /\d/.test(text) && /[a-z]/i.test(text);
}

/** @param field The name of the field that holds the value, or its list. */
function secretLeavesOf(value: unknown, field: string, levels: number): string[] {
  if (typeof value === 'string' || typeof value === 'number') {
    const text = String(value);
    const isPublic = PUBLIC_FIELD.test(field) || (NAME_FIELD.test(field) && !looksLikeToken(text));
    return isPublic ? [] : [text];
  }
  if (levels === 0) return [];
  if (isList(value)) return value.flatMap((item) => secretLeavesOf(item, field, levels - 1));
  const fields = isRecord(value) ? Object.entries(value) : [];
  return fields.flatMap(([name, item]) => secretLeavesOf(item, name, levels - 1));
}

function jsonParts(text: string): string[] {
  if (!/^[[{]/.test(text)) return [];
  try {
    return secretLeavesOf(parseJson(text), '', MAX_LEVELS);
  } catch {
    return [];
  }
}

/** Key files are often put in a variable as base64. */
function base64Parts(text: string): string[] {
  const decoded = /^(ey|ew)/.test(text) ? Buffer.from(text, 'base64').toString().trim() : '';
  return jsonParts(decoded).length > 0 && !text.includes('.') ? [decoded] : [];
}

function pemParts(text: string): string[] {
  const lines = text.includes('-----BEGIN ') ? text.split(/\s+|\\n/) : [];
  return lines.filter((line) => line.length >= MIN_KEY_LINE_LENGTH && !line.includes('-'));
}

function urlParts(text: string): string[] {
  if (!text.includes('://') || !URL.canParse(text)) return [];
  const { username, password, pathname } = new URL(text);
  return [password, ...[username, ...pathname.split('/')].filter(looksLikeToken)];
}

/** In a URL's query, or in a file such as a kubeconfig. */
function namedParts(text: string): string[] {
  return Array.from(credentialsIn(text), ({ start, end }) => text.slice(start, end));
}

/** In `Server=db;Password=…` a value may hold spaces, and in `host=db password=…` any punctuation. */
function connectionStringParts(text: string): string[] {
  return [...text.split(/[;\n]/), ...text.split(/[?&\s]/)].flatMap((pair) => {
    const [name = '', ...value] = pair.split('=');
    return isCredentialName(name.trim()) ? value.join('=') : [];
  });
}

/** `Bearer TOKEN`, and `user:password`. */
function credentialParts(text: string): string[] {
  const [, part] = /^(?:(?:bearer|basic|token) +|[\w.@-]+:(?!\/\/))(\S+)$/i.exec(text) ?? [];
  return part === undefined ? [] : [part];
}

const KINDS_OF_PART = [jsonParts, base64Parts, pemParts, urlParts, namedParts, connectionStringParts, credentialParts];

/** The secret without the white space around it, and each of its parts, at any depth. */
export function partsOf(secret: string): string[] {
  const parts = new Set([secret.trim()]);
  let latest = [...parts];
  for (let level = 0; level < MAX_LEVELS; level++) {
    const found = latest.flatMap((text) => KINDS_OF_PART.flatMap((find) => find(text)));
    latest = [...new Set(found.map((part) => part.trim()))].filter((part) => !parts.has(part));
    for (const part of latest) parts.add(part);
  }
  return [...parts];
}
