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

/** Whether a field, a header or a parameter of this name holds a credential. `next_page_token` and `max_tokens` do not. */
export function isCredentialName(name: string): boolean {
  return name.length <= 100 && CREDENTIAL_NAME.test(name.toLowerCase().replace(/[-_. ]/g, ''));
}
