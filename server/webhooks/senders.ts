/** What each sender means by a delivery: which event it is, and whether it is one at all. */
import { isRecord } from '../../core/json.js';
import { asRecord, asText } from '../../core/loose.js';
import { sha256 } from '../../platform/hash.js';
import type { SignatureScheme, Verify } from '../../workflows/language/definition/triggers/verify.js';
import { isForm, readJson } from './body.js';
import { standardHeader, type RawDelivery } from './signatures.js';

export interface SentEvent {
  readonly body: unknown;
  /** The same in each redelivery. Where the sender allows, its signature covers this, so a replay cannot choose another. */
  readonly id?: string;
  /** The sender's own id, where that is not signed. It tells a redelivery from a replay. */
  readonly unsignedId?: string;
  /** The response to send when the sender is only testing the address. */
  readonly testAnswer?: object;
  /** Set when the sender shows a person an error for any answer but an empty 200. */
  readonly needsEmptyAnswer?: boolean;
  /** Set when the sender counts only 200 as delivered, and not 202. */
  readonly needsStatus200?: boolean;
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

  gitlab(body, { headers, body: bytes }) {
    // Before 17.4, GitLab sends only the event's UUID, which is shared by any further events that the hook's work
    // causes.
    const uuid = headers['x-gitlab-event-uuid'];
    return { body, id: headers['idempotency-key'] || (uuid ? `${uuid} ${sha256(bytes)}` : undefined) };
  },

  // Shopify sends one body under several topics, and may send several bodies for one event. None of those is a repeat.
  shopify(body, { headers, body: bytes }) {
    const eventId = headers['x-shopify-event-id'] ?? headers['x-shopify-webhook-id'];
    return { body, id: JSON.stringify([eventId, headers['x-shopify-topic'], sha256(bytes)]) };
  },

  // Meta gives a delivery no id, but each body holds the time of its events.
  meta: (body, delivery) => ({ body, id: sha256(delivery.body), needsStatus200: true }),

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
export function isCertificateCheck(verify: Verify, { body }: RawDelivery): boolean {
  if (verify !== 'slack' || body.length > CERTIFICATE_CHECK_BYTES) return false;
  // A message in a JSON event may hold the same characters.
  const text = body.toString();
  return /^\w+=/.test(text) && new URLSearchParams(text).get('ssl_check') === '1';
}

export function readEvent(verify: Verify, body: unknown, delivery: RawDelivery): SentEvent {
  // For an unknown sender, two equal bodies may be two events, so only a key that it sends marks a duplicate.
  return READERS[typeof verify === 'string' ? verify : 'token'](body, delivery);
}
