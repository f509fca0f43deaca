/** An entry of `connections` in steptrail.yaml. */
import { z } from 'zod';
import { isCredentialName } from '../../core/credentials.js';
import { SCRUB_ALWAYS_FROM } from '../secrets/scrub.js';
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

const password = z.union([z.string(), z.number()], { error: 'must be text.' }).transform(String);

const basic = z
  .strictObject({
    type: z.literal('basic'),
    user: text.describe('Required for `basic`.'),
    // Some APIs take a key as the user, and no password.
    password: password.default('').describe('For `basic`, if there is one.'),
    publicPassword: password
      .optional()
      .describe('For `basic`, in place of `password`: one that is not masked, such as the X beside an API key.'),
  })
  .refine((auth) => auth.password === '' || auth.publicPassword === undefined, {
    path: ['publicPassword'],
    error: 'cannot be used together with `password`. Keep one.',
  });

const anyAuth = z.discriminatedUnion('type', [oauth2, bearer, basic], { error: 'must be oauth2, bearer or basic.' });

export type Auth = z.infer<typeof anyAuth>;

interface Credential {
  /** Its place in `auth`. */
  readonly at: readonly string[];
  readonly value: string;
}

/** The values of `auth` that are secrets, whether they are written out or come from `secrets`. */
export function credentialsOf(auth: Auth | undefined): Credential[] {
  switch (auth?.type) {
    case undefined:
      return [];
    case 'bearer':
      return [{ at: ['token'], value: auth.token.trim() }];
    case 'basic': {
      if (auth.password !== '') return [{ at: ['password'], value: auth.password }];
      // With no secret password the user is a key, unless it is a short name such as the one in guest:guest.
      const isName = auth.publicPassword !== undefined && auth.user.length < SCRUB_ALWAYS_FROM;
      return isName ? [] : [{ at: ['user'], value: auth.user }];
    }
    case 'oauth2': {
      const params = Object.entries(auth.params ?? {}).filter(([name]) => isCredentialName(name));
      return [
        { at: ['clientSecret'], value: auth.clientSecret },
        ...params.map(([name, value]) => ({ at: ['params', name], value })),
      ];
    }
  }
}

export const TOO_SHORT_TO_MASK = `has under ${SCRUB_ALWAYS_FROM} characters, so masking it would change ordinary data too.`;
const PUBLIC_PASSWORD_ADVICE = `If the password is no secret, give it as \`publicPassword\`, even an empty one. A user of ${SCRUB_ALWAYS_FROM} characters or more is then masked as a key.`;

/**
 * The credentials that are too short to mask, and must not be left unmasked. A `${{ secrets.NAME }}` passes until it is
 * filled in.
 */
export function shortCredentials(auth: Auth | undefined): { at: string[]; message: string }[] {
  const otherWay = auth?.type === 'basic' ? ` ${PUBLIC_PASSWORD_ADVICE}` : '';
  return credentialsOf(auth)
    .filter(({ value }) => value.length < SCRUB_ALWAYS_FROM)
    .map(({ at }) => ({ at: [...at], message: `${TOO_SHORT_TO_MASK} Use a longer one.${otherWay}` }));
}

export const connectionSettings = z.strictObject({
  baseUrl: urlWithoutLogin
    .refine((url) => hasNone(url, ['search', 'hash']), 'may not have a query or a fragment.')
    .describe('Every URL of the connection must be under this one.'),
  auth: anyAuth
    .superRefine((auth, context) => {
      for (const { at, message } of shortCredentials(auth)) context.addIssue({ code: 'custom', path: at, message });
    })
    .optional(),
  ca: z.string().min(1).optional().describe("The file of a certificate authority to trust, from the project's folder."),
});

export type ConnectionSettings = z.infer<typeof connectionSettings>;
export type OAuthSettings = z.infer<typeof oauth2>;

/** The keys of `auth` that may hold `${{ secrets.NAME }}`. */
export const CREDENTIAL_KEYS: readonly unknown[] = ['clientId', 'clientSecret', 'params', 'token', 'user', 'password'];
