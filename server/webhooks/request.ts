/** A verified delivery, as a hook's expressions see it. */
import { SCRUB_ALWAYS_FROM, Scrubber, type Secret } from '../../project/secrets/scrub.js';
import { isCredentialHeader, type Verify } from '../../workflows/language/definition/triggers/verify.js';
import { parseBody, readForm } from './body.js';
import type { RawDelivery } from './signatures.js';

export interface HookRequest {
  readonly body: unknown;
  readonly headers: Readonly<Record<string, string>>;
  readonly query: Readonly<Record<string, unknown>>;
}

export function readRequest(delivery: RawDelivery, query: string, verify: Verify): HookRequest {
  return {
    body: parseBody(delivery),
    headers: Object.fromEntries(Object.entries(delivery.headers).filter(([name]) => !isCredentialHeader(name, verify))),
    query: readForm(query, 'The query'),
  };
}

/** What a secret turns into on its way here, beyond the escapes that the scrubber knows. */
function formsOf(secret: string): string[] {
  const pastedInQuery = secret.replaceAll('+', ' ');
  const inHeader = Buffer.from(secret).toString('latin1');
  const withoutPrefix = secret.replace(/^whsec_/, '');
  const forms = new Set([secret, pastedInQuery, inHeader, withoutPrefix]);
  return [...forms].filter((form) => form.length >= SCRUB_ALWAYS_FROM);
}

/** Some senders repeat the secret in the body, the query or a header of their own. */
export function withoutSecret(request: HookRequest, { name, value }: Secret): HookRequest {
  const scrubber = new Scrubber(formsOf(value).map((form) => ({ name, value: form })));
  const [body, headers, query] = [request.body, request.headers, request.query].map((part) => scrubber.data(part));
  return { body, headers, query } as HookRequest;
}
