/** A hook's `verify`: how its sender proves that a delivery is its own. */
import { z } from 'zod';

const SIGNATURE_SCHEMES = ['github', 'gitlab', 'stripe', 'shopify', 'slack', 'meta', 'standard', 'token'] as const;
export type SignatureScheme = (typeof SIGNATURE_SCHEMES)[number];

const headerName = z.string().regex(/^[\w.-]{1,100}$/, "must be a header's name, such as X-Signature.");

const hmac = z.strictObject({
  header: headerName.describe('The header that holds the signature.'),
  algorithm: z.enum(['sha1', 'sha256', 'sha384', 'sha512']).describe('The hash function.'),
  encoding: z.enum(['hex', 'base64', 'base64url']).describe('How the signature is written.'),
  prefix: z.string().optional().describe('What comes before the signature in the header, such as `sha256=`.'),
});

export type HmacScheme = z.infer<typeof hmac>;

const customScheme = z
  .strictObject({
    hmac: hmac.optional().describe('For another sender, which signs the body with the secret.'),
    header: headerName.optional().describe('For another sender, which puts the secret itself in this header.'),
  })
  .refine((scheme) => (scheme.hmac === undefined) !== (scheme.header === undefined), {
    error: 'needs exactly one of `hmac` and `header`.',
    when: ({ issues }) => issues.length === 0,
  });

export const verifySchema = z
  .union([z.enum(SIGNATURE_SCHEMES), customScheme], {
    error: `must be one of: ${SIGNATURE_SCHEMES.join(', ')}. For another sender, write { hmac: { header, algorithm, encoding } } or { header: NAME }.`,
  })
  .describe('How the sender signs a delivery.');

export type Verify = z.infer<typeof verifySchema>;

export function schemeNameOf(verify: Verify): SignatureScheme | 'hmac' | 'header' {
  if (typeof verify === 'string') return verify;
  return verify.hmac ? 'hmac' : 'header';
}

/** Whether a header is kept from expressions, so that no credential reaches a run's history. `name` is in lower case. */
export function isCredentialHeader(name: string, verify: Verify): boolean {
  if (typeof verify !== 'string' && name === (verify.hmac ?? verify).header?.toLowerCase()) return true;
  const namesCredential = /auth(?!or\b)|cookie|session|signature|hmac|secret|token|passw|credential|jwt|oidc|assertion/;
  // Not every key is a credential: Bitbucket names its event in `x-event-key`.
  const namesKey = /(api|app|access|private|client|subscription|functions|webhook)[-_]?key/;
  return namesCredential.test(name) || namesKey.test(name);
}
