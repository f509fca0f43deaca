/** How each sender proves that a delivery is its own. */
import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import { SteptrailError } from '../../core/errors.js';
import { ownValue } from '../../core/json.js';
import type { HmacScheme, SignatureScheme, Verify } from '../../workflows/language/definition/triggers/verify.js';
import { HttpRefusal } from '../refusal.js';

/** What Stripe, Slack and Standard Webhooks all allow between a signature's time and the receiver's clock. */
const WINDOW_SECONDS = 300;

export interface RawDelivery {
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Buffer;
}

interface Proof {
  readonly header: string;
  /** A list, since a sender that is rotating its secret signs with both the old and the new. */
  readonly given: readonly string[];
  readonly expected: string;
  /** In seconds, where the signature covers a time. */
  readonly signedAt?: string;
  /** What to say of a wrong value, where the header holds no signature. */
  readonly mismatch?: string;
}

function unauthorized(message: string): HttpRefusal {
  return new HttpRefusal(401, message);
}

function required({ headers }: RawDelivery, name: string): string {
  const value = ownValue(headers, name.toLowerCase());
  if (!value) throw unauthorized(`The ${name} header is missing. Give the sender the hook's secret.`);
  return value;
}

/** Node reads a header's bytes as Latin-1, so encoding as Latin-1 restores them. */
function hmac(key: string | Buffer, prefix: string, body: Buffer): Buffer {
  return createHmac('sha256', key).update(prefix, 'latin1').update(body).digest();
}

function valuesAfter(prefix: string, parts: readonly string[]): string[] {
  return parts.filter((part) => part.startsWith(prefix)).map((part) => part.slice(prefix.length));
}

/** Svix, where the standard comes from, sends the same headers under its own name. */
export function standardHeader(headers: RawDelivery['headers'], part: 'id' | 'timestamp' | 'signature'): string {
  return `${'svix-signature' in headers && !('webhook-signature' in headers) ? 'svix' : 'webhook'}-${part}`;
}

/** Node's decoder skips what is not base64, so another kind of secret would become a weak or publicly known key. */
function standardKey(secret: string): Buffer {
  const encoded = secret.replace(/^whsec_/, '');
  if (/^[A-Za-z0-9+/]{8,}={0,2}$/.test(encoded)) return Buffer.from(encoded, 'base64');
  throw new SteptrailError('UNAVAILABLE', 'The secret of a `standard` hook must be whsec_ and then base64.');
}

function asHeaderValue(text: string): string {
  return Buffer.from(text).toString('latin1');
}

function plainToken(header: string, delivery: RawDelivery, secret: string): Proof {
  const mismatch = `The ${header} header is not the hook's secret.`;
  return { header, given: [required(delivery, header)], expected: asHeaderValue(secret), mismatch };
}

/** An HMAC of the body alone. */
function bodySignature(scheme: HmacScheme, delivery: RawDelivery, secret: string): Proof {
  const { header, algorithm, encoding, prefix = '' } = scheme;
  // Senders differ in the case of their hex, and in whether they pad base64url.
  const given = valuesAfter(prefix, [required(delivery, header)]).map((signature) => {
    if (encoding === 'hex') return signature.toLowerCase();
    return encoding === 'base64url' ? signature.replace(/={1,2}$/, '') : signature;
  });
  return { header, given, expected: createHmac(algorithm, secret).update(delivery.body).digest(encoding) };
}

const HUB_SIGNATURE: HmacScheme = {
  header: 'X-Hub-Signature-256',
  algorithm: 'sha256',
  encoding: 'hex',
  prefix: 'sha256=',
};
const SHOPIFY_SIGNATURE: HmacScheme = { header: 'X-Shopify-Hmac-Sha256', algorithm: 'sha256', encoding: 'base64' };

const PROOFS: Readonly<Record<SignatureScheme, (delivery: RawDelivery, secret: string) => Proof>> = {
  github: (delivery, secret) => bodySignature(HUB_SIGNATURE, delivery, secret),
  meta: (delivery, secret) => bodySignature(HUB_SIGNATURE, delivery, secret),
  shopify: (delivery, secret) => bodySignature(SHOPIFY_SIGNATURE, delivery, secret),
  gitlab: (delivery, secret) => plainToken('X-Gitlab-Token', delivery, secret),

  stripe(delivery, secret) {
    const header = 'Stripe-Signature';
    const parts = required(delivery, header).split(/\s*,\s*/);
    const [signedAt = ''] = valuesAfter('t=', parts);
    const expected = hmac(secret, `${signedAt}.`, delivery.body).toString('hex');
    return { header, given: valuesAfter('v1=', parts), expected, signedAt };
  },

  slack(delivery, secret) {
    const header = 'X-Slack-Signature';
    const given = [required(delivery, header)];
    const signedAt = required(delivery, 'X-Slack-Request-Timestamp');
    const expected = `v0=${hmac(secret, `v0:${signedAt}:`, delivery.body).toString('hex')}`;
    return { header, given, expected, signedAt };
  },

  standard(delivery, secret) {
    const key = standardKey(secret);
    const header = standardHeader(delivery.headers, 'signature');
    const given = valuesAfter('v1,', required(delivery, header).split(' '));
    const id = required(delivery, standardHeader(delivery.headers, 'id'));
    const signedAt = required(delivery, standardHeader(delivery.headers, 'timestamp'));
    return { header, given, expected: hmac(key, `${id}.${signedAt}.`, delivery.body).toString('base64'), signedAt };
  },

  token(delivery, secret) {
    const header = 'Authorization';
    const given = /^Bearer +(.+)$/i.exec(required(delivery, header))?.slice(1) ?? [];
    const mismatch = "The Authorization header is not `Bearer` and the hook's secret.";
    return { header, given, expected: asHeaderValue(secret), mismatch };
  },
};

function proofOf(verify: Verify, delivery: RawDelivery, secret: string): Proof {
  if (typeof verify === 'string') return PROOFS[verify](delivery, secret);
  return verify.hmac ? bodySignature(verify.hmac, delivery, secret) : plainToken(verify.header ?? '', delivery, secret);
}

/** Digests all have the same length, so the time taken reveals nothing about a token's length. */
export function isSame(first: string, second: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(first), digest(second));
}

/** Throws a 401 unless the delivery is unmodified, signed with this secret, and recent (if its scheme signs a time). */
export function verifyDelivery(verify: Verify, delivery: RawDelivery, secret: string, now: number): void {
  const { header, given, expected, signedAt, mismatch } = proofOf(verify, delivery, secret);
  if (!given.some((signature) => isSame(signature, expected)))
    throw unauthorized(
      mismatch ??
        `The ${header} header does not match. Check that both sides have the same secret, and that no proxy changes the body.`,
    );
  if (signedAt === undefined) return;
  const isRecent = /^\d+$/.test(signedAt) && Math.abs(Math.floor(now / 1000) - Number(signedAt)) <= WINDOW_SECONDS;
  if (!isRecent)
    throw unauthorized(
      `The delivery is stale: its time is not within ${WINDOW_SECONDS / 60} minutes of this server's. Sign it again, or check both clocks.`,
    );
}
