/** An entry of `connections` in steptrail.yaml. */
import { z } from 'zod';
import { httpUrl } from './models.js';

/** YAML reads an id such as 12345 as a number. */
const text = z
  .union([z.string().min(1, 'may not be empty.'), z.number()], { error: 'must be text.' })
  .transform(String);

function hasNone(url: string, parts: readonly ('username' | 'password' | 'search' | 'hash')[]): boolean {
  return !URL.canParse(url) || parts.every((part) => new URL(url)[part] === '');
}

const urlWithoutLogin = httpUrl.refine(
  (url) => hasNone(url, ['username', 'password']),
  'may not hold a user or a password. Give those in `auth`.',
);

const oauth2 = z.strictObject({
  type: z.literal('oauth2').describe('The kind of credentials. `oauth2` is the client credentials grant.'),
  tokenUrl: urlWithoutLogin.describe('Required for `oauth2`: the token endpoint.'),
  clientId: text.describe('Required for `oauth2`.'),
  clientSecret: text.describe('Required for `oauth2`.'),
  scope: text.optional().describe('For `oauth2`: scopes, with spaces between them.'),
  params: z
    .record(z.string(), text)
    .optional()
    .describe('For `oauth2`: more fields for the token request, such as `audience`.'),
  clientAuth: z
    .enum(['body', 'basic'])
    .default('body')
    .describe("For `oauth2`: whether the client's id and secret go in the request's body, or in a Basic header."),
});

const bearer = z.strictObject({ type: z.literal('bearer'), token: text.describe('Required for `bearer`.') });

const basic = z.strictObject({
  type: z.literal('basic'),
  user: text.describe('Required for `basic`.'),
  // Some APIs take a key as the user, and no password.
  password: z
    .union([z.string(), z.number()], { error: 'must be text.' })
    .transform(String)
    .default('')
    .describe('For `basic`, if there is one.'),
});

export const connectionSettings = z.strictObject({
  baseUrl: urlWithoutLogin
    .refine((url) => hasNone(url, ['search', 'hash']), 'may not have a query or a fragment.')
    .describe('Every URL of the connection lies under this one.'),
  auth: z.discriminatedUnion('type', [oauth2, bearer, basic], { error: 'must be oauth2, bearer or basic.' }).optional(),
  ca: z.string().min(1).optional().describe("The file of a certificate authority to trust, from the project's folder."),
});

export type ConnectionSettings = z.infer<typeof connectionSettings>;
export type OAuthSettings = z.infer<typeof oauth2>;

/** The keys of `auth` that may hold `${{ secrets.NAME }}`. */
export const CREDENTIAL_KEYS: readonly unknown[] = ['clientId', 'clientSecret', 'params', 'token', 'user', 'password'];
