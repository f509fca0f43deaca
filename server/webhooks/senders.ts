/** What each sender means by a delivery: which event it is, and whether it is one at all. */
import { isRecord } from '../../core/json.js';
import { asRecord, asText } from '../../core/loose.js';
import { sha256 } from '../../project/hash.js';
import type { SignatureScheme } from '../../workflows/language/definition/triggers/webhook.js';
import { isForm, readJson } from './request.js';
import { standardHeader, type RawDelivery } from './signatures.js';

export interface SentEvent {
  readonly body: unknown;
  /** The same in each redelivery. Where there is a signature it covers this, so a replay cannot choose another. */
  readonly id?: string;
  /** The sender's own id, where that is not signed. It tells a redelivery from a replay. */
  readonly unsignedId?: string;
  /** Set when the sender only tests the address: what to answer. */
  readonly testAnswer?: object;
  /** Set when the sender shows a person an error for any answer but an empty 200. */
  readonly needsEmptyAnswer?: boolean;
}

const CERTIFICATE_CHECK_BYTES = 1000;

export const SKIPPED = { skipped: true };

/** GitHub and Slack may send JSON as a form's one field. */
function unwrapped(body: unknown, delivery: RawDelivery): unknown {
  const payload = isForm(delivery) ? asText(asRecord(body).payload) : undefined;
  return payload === undefined ? body : readJson(payload, 'The field `payload`');
}

function without(key: string, body: unknown): unknown {
  return isRecord(body) ? Object.fromEntries(Object.entries(body).filter(([name]) => name !== key)) : body;
}

const READERS: Readonly<Record<SignatureScheme, (body: unknown, delivery: RawDelivery) => SentEvent>> = {
  github(given, delivery) {
    const body = unwrapped(given, delivery);
    const { zen, hook_id: hookId } = asRecord(body);
    // The header is not signed, so a ping is known by its body too.
    const isPing = delivery.headers['x-github-event'] === 'ping' || (zen !== undefined && hookId !== undefined);
    return {
      body,
      id: sha256(delivery.body),
      unsignedId: delivery.headers['x-github-delivery'],
      testAnswer: isPing ? SKIPPED : undefined,
    };
  },

  stripe: (body, delivery) => ({
    // It counts the endpoints that have yet to answer, and so changes between the deliveries of one event.
    body: without('pending_webhooks', body),
    id: asText(asRecord(body).id) ?? sha256(delivery.body),
  }),

  slack(given, delivery) {
    // `token` is a credential, from before Slack signed its requests.
    const body = without('token', unwrapped(given, delivery));
    const { type, challenge, event_id: eventId } = asRecord(body);
    if (type === 'url_verification') return { body, testAnswer: { ...SKIPPED, challenge } };
    // Commands and interactions are the forms. They have no id, but each has a `trigger_id` or a time of its own.
    return { body, id: asText(eventId) ?? sha256(delivery.body), needsEmptyAnswer: isForm(delivery) };
  },

  standard: (body, { headers }) => ({ body, id: headers[standardHeader(headers, 'id')] }),

  token: (body, { headers }) => ({ body, id: headers['idempotency-key'] || undefined }),
};

/** Slack tests a command's certificate with a form that it does not sign. */
export function isCertificateCheck(scheme: SignatureScheme, { body }: RawDelivery): boolean {
  if (scheme !== 'slack' || body.length > CERTIFICATE_CHECK_BYTES) return false;
  // A message in a JSON event may hold the same characters.
  const text = body.toString();
  return /^\w+=/.test(text) && new URLSearchParams(text).get('ssl_check') === '1';
}

export function readEvent(scheme: SignatureScheme, body: unknown, delivery: RawDelivery): SentEvent {
  return READERS[scheme](body, delivery);
}
