/** Temporal's codec server protocol, by which the Web UI shows encrypted and offloaded values. */
import type { Payload } from '@temporalio/common';
import type { Context } from 'hono';
import { formatBytes } from '../../core/limits.js';
import { asRecord, asRecords } from '../../core/loose.js';
import type { Caller } from '../../mcp-adapter/caller.js';
import type { Payloads } from '../../project/payloads/index.js';
import { fromCodecBody, metadataText, toCodecBody } from '../../project/payloads/payload.js';
import { requireCaller } from '../auth/require-caller.js';
import { readJsonBody } from '../guards/body.js';
import { requirePost } from '../guards/method.js';
import { allowOrigins } from '../guards/origin.js';
import { HttpRefusal } from '../refusal.js';
import { jsonReply, type App, type CallerEnv, type Services } from '../route.js';

const OPERATIONS = ['encode', 'decode', 'download'] as const;
type Operation = (typeof OPERATIONS)[number];

/** A reference is small and its value may be large, so one request stops fetching once it has this much. */
const MAX_FETCHED_BYTES = 8_000_000;

/** Whether a payload stands for an offloaded one. The SDK leaves this mark readable when it encrypts a reference. */
function isReference(payload: Payload): boolean {
  return metadataText(payload, 'messageType') === 'temporal.api.sdk.v1.ExternalStorageReference';
}

async function encode(payloads: Payloads, given: Payload[]): Promise<Payload[]> {
  let encoded = given;
  for (const codec of payloads.codecs) encoded = await codec.encode(encoded);
  return encoded;
}

/** A payload that cannot be decoded is returned unchanged, so that the UI still shows the others. */
async function decode(payloads: Payloads, given: Payload[], keepsReferences: boolean): Promise<Payload[]> {
  const opened: Payload[] = [];
  let fetchedBytes = 0;
  for (const payload of given) {
    const [decoded = payload] = await payloads.decode([payload]).catch(() => []);
    const mayFetch = !keepsReferences && fetchedBytes < MAX_FETCHED_BYTES;
    const value = mayFetch ? await payloads.fetch(decoded).catch(() => decoded) : decoded;
    const wasFetched = value !== decoded;
    if (wasFetched) fetchedBytes += value.data?.length ?? 0;
    opened.push(value);
  }
  return opened;
}

/** All or nothing, since the UI saves whatever comes back as the value. It takes a 404 to mean that the route is missing. */
async function download(payloads: Payloads, references: Payload[]): Promise<Payload[]> {
  if (!references.every(isReference))
    throw new HttpRefusal(400, 'Each payload must be a reference to an offloaded value.');
  const values: Payload[] = [];
  let fetchedBytes = 0;
  for (const reference of references) {
    if (fetchedBytes >= MAX_FETCHED_BYTES)
      throw new HttpRefusal(
        413,
        `These values are over ${formatBytes(MAX_FETCHED_BYTES)} in all. Ask for one at a time.`,
      );
    const value = await payloads.open(reference).catch((cause: unknown) => {
      throw new HttpRefusal(503, "An offloaded value cannot be fetched or decrypted. The server's log says why.", {
        cause,
      });
    });
    if (isReference(value)) throw new HttpRefusal(400, "A reference names a storage driver that is not Steptrail's.");
    fetchedBytes += value.data?.length ?? 0;
    values.push(value);
  }
  return values;
}

/** An unresolved reference keeps its request's `externalPayloads`, where the UI reads the value's size. */
function answerBody(converted: Payload[], requestBody: unknown): object {
  const sent = asRecords(asRecord(requestBody).payloads);
  const sizes = converted.map((payload, index) => (isReference(payload) ? sent[index]?.externalPayloads : undefined));
  const { payloads } = toCodecBody(converted);
  return { payloads: payloads.map((payload, index) => ({ ...payload, externalPayloads: sizes[index] })) };
}

function assertScopes({ scopes }: Caller, operation: Operation): void {
  if (!scopes.includes('read')) throw new HttpRefusal(403, 'The codec needs the scope "read".');
  // A value is encoded only to be sent to a run.
  if (operation === 'encode' && !scopes.includes('run'))
    throw new HttpRefusal(403, 'Encoding needs the scope "run" too.');
}

export function codecRoutes(app: App, services: Services): void {
  const { adapter, namespace, settings } = services;

  async function webUiOrigins(): Promise<string[]> {
    const { uiUrl } = (await adapter.temporal()).endpoint;
    return uiUrl === null ? [] : [new URL(uiUrl).origin];
  }

  async function answer(c: Context<CallerEnv>, operation: Operation): Promise<Response> {
    const body = await readJsonBody(c.env.incoming, settings.maxBodyBytes);
    assertScopes(c.var.caller, operation);
    if ((c.req.header('x-namespace') ?? namespace) !== namespace)
      throw new HttpRefusal(403, `This codec serves only the namespace "${namespace}".`);
    const given = fromCodecBody(body);
    if (!given) throw new HttpRefusal(400, 'The body must be {"payloads": [...]}.');

    const { payloads } = await adapter.temporal();
    // The UI sends this parameter with every operation, but it applies only to decoding.
    const keepsReferences = c.req.query('preserveStorageRefs')?.toLowerCase() === 'true';
    const convert = { encode, decode, download }[operation];
    return jsonReply(200, answerBody(await convert(payloads, given, keepsReferences), body));
  }

  for (const operation of OPERATIONS) {
    app.all(`/codec/${operation}`, allowOrigins(webUiOrigins), requireCaller(services), requirePost, (c) =>
      answer(c, operation),
    );
  }
}
