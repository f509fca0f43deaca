/** Recognises credentials by the names that APIs commonly give them. */

const CREDENTIAL_NAMES = [
  '(?:proxy)?authorization',
  '(?:set)?cookies?',
  '(?:access|refresh|id|auth|bearer|session|security|api|private|client|bot|vault|github|gitlab|npm|csrf|xsrf|registration)token$',
  'token|jwt|clientassertion|accountkey|pwd|sig',
  '(?:api|secret|secretaccess|sharedaccess|private|subscription|signing|encryption)key$',
  '(?:secret|secretstring|password|passwd|passphrase|amzsignature|googsignature)$',
];

/** An entry that ends in `$` may follow a prefix, as in `x-goog-api-key` or `DB_PASSWORD`. The others are whole names. */
const CREDENTIAL_NAME = new RegExp(
  CREDENTIAL_NAMES.map((name) => (name.endsWith('$') ? name : `^(?:${name})$`)).join('|'),
);

/** Any service's token, as a variable or a header names it: `SLACK_TOKEN`, `X-Gitea-Token`. */
const SERVICE_TOKEN = /^(?:[A-Z\d_]+_TOKEN|[xX]-[\w-]+-[tT]oken)$/;
const PAGING = /page|next|continuation/i;

/** Whether a field, a header or a parameter of this name holds a credential. `next_page_token` and `max_tokens` do not. */
export function isCredentialName(name: string): boolean {
  if (name.length > 100) return false;
  if (SERVICE_TOKEN.test(name) && !PAGING.test(name)) return true;
  return CREDENTIAL_NAME.test(name.toLowerCase().replace(/[-_. ]/g, ''));
}

/** A part of each of the names above. */
const NAME_PART =
  /token|secret|pass.?(?:w|phrase)|pwd|authoriz|cookie|jwt|\bsig\b|signature|assertion|(?:api|access|account|private|subscription|signing|encryption).?key/i;

/** False when a text holds no credential's name. It is far cheaper than parsing the text and trying each name. */
export function mayHoldCredentialName(text: string): boolean {
  return NAME_PART.test(text);
}
