/** A structured secret can come back in pieces, as a JSON key file does once it is parsed. */
import { isCredentialName } from '../core/credentials.js';
import { isList, isRecord, parseJson } from '../core/json.js';

/** Fields that key files and database secrets have beside the secret, with values that ordinary answers hold too. */
const PUBLIC_FIELD =
  /^(type|kty|alg|use|engine|region|host|hostname|port|project_id|universe_domain|auth_uri|token_uri|\w*x509_cert_url)$/;

/** A path segment this long that mixes letters and digits is a token, as at the end of a chat webhook's URL. */
const LEAST_TOKEN_LENGTH = 20;
/** A shorter line of a key, such as its last, could match by chance. */
const LEAST_KEY_LINE_LENGTH = 16;
const MOST_LEVELS = 10;

function leavesOf(value: unknown, levels: number): string[] {
  if (typeof value === 'string' || typeof value === 'number') return [String(value)];
  if (levels === 0) return [];
  if (isList(value)) return value.flatMap((item) => leavesOf(item, levels - 1));
  const fields = isRecord(value) ? Object.entries(value) : [];
  return fields.flatMap(([name, item]) => (PUBLIC_FIELD.test(name) ? [] : leavesOf(item, levels - 1)));
}

function jsonParts(text: string): string[] {
  if (!/^[[{]/.test(text)) return [];
  try {
    return leavesOf(parseJson(text), MOST_LEVELS);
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
  return lines.filter((line) => line.length >= LEAST_KEY_LINE_LENGTH && !line.includes('-'));
}

function urlParts(text: string): string[] {
  if (!text.includes('://') || !URL.canParse(text)) return [];
  const { password, pathname } = new URL(text);
  const isToken = (part: string): boolean =>
    part.length >= LEAST_TOKEN_LENGTH && /\d/.test(part) && /[a-z]/i.test(part);
  return [password, ...pathname.split('/').filter(isToken)];
}

/** In a URL's query, or in a connection string such as `Server=db;Password=…`. */
function parameterParts(text: string): string[] {
  return text.split(/[?&;\s]/).flatMap((pair) => {
    const [name = '', ...value] = pair.split('=');
    return isCredentialName(name) ? value.join('=') : [];
  });
}

/** `Bearer TOKEN`, and `user:password`. */
function credentialParts(text: string): string[] {
  const [, part] = /^(?:(?:bearer|basic|token) +|[\w.@-]+:(?!\/\/))(\S+)$/i.exec(text) ?? [];
  return part === undefined ? [] : [part];
}

const KINDS_OF_PART = [jsonParts, base64Parts, pemParts, urlParts, parameterParts, credentialParts];

/** The secret without the white space around it, and each of its parts, at any depth. */
export function partsOf(secret: string, levels = MOST_LEVELS): string[] {
  const text = secret.trim();
  const parts = levels === 0 ? [] : KINDS_OF_PART.flatMap((find) => find(text));
  return [text, ...parts.flatMap((part) => partsOf(part, levels - 1))];
}
