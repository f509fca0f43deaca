import type { IncomingMessage } from 'node:http';
import type { Context } from 'hono';
import { SteptrailError, type ErrorCode } from '../../core/errors.js';
import { truncate, mapValues } from '../../core/json.js';
import { asSteptrailError } from '../../mcp-adapter/catalog/call.js';
import { writeAuditLine } from '../../mcp-adapter/catalog/audit.js';
import { deliver } from '../../mcp-adapter/operations/deliver.js';
import { readBody } from '../guards/body.js';
import { HttpRefusal } from '../refusal.js';
import { jsonReply, reply, type App, type RequestEnv, type Services } from '../route.js';
import { findHook, type ServedHook } from '../webhooks/find-hook.js';
import { mapRequest } from '../webhooks/delivery.js';
import { answerHandshake } from '../webhooks/handshake.js';
import { isCertificateCheck, SKIPPED } from '../webhooks/senders.js';
import { verifyDelivery, type RawDelivery } from '../webhooks/signatures.js';

const PREFIX = '/hooks/';

/** A handshake's answer repeats the request's text, which a browser must not render as a page. */
const PLAIN_TEXT = { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' };

/** The errors that a redelivery would not fix. Any other is a 503, whose cause only the log gives. */
const STATUS_OF_SENDER_ERROR: Partial<Record<ErrorCode, number>> = {
  NOT_RUNNING: 404,
  ALREADY_STARTED: 409,
  TOO_LARGE: 413,
  INVALID_INPUT: 422,
};

interface Answer {
  readonly response: Response;
  readonly outcome: 'OK' | 'REUSED' | 'SKIPPED';
  readonly executionId?: string;
}

function hookPath(sent: string): string {
  try {
    return decodeURIComponent(sent.slice(PREFIX.length));
  } catch {
    return '';
  }
}

async function rawDelivery(incoming: IncomingMessage, maxBytes: number): Promise<RawDelivery> {
  const headers = mapValues(incoming.headers, (value = '') => [value].flat().join(', '));
  return { headers, body: await readBody(incoming, maxBytes) };
}

async function act(served: ServedHook, raw: RawDelivery, query: string, { adapter }: Services): Promise<Answer> {
  const { event, delivery } = mapRequest(served, raw, query, adapter.project.settings().vars);
  if (event.testAnswer) return { response: jsonReply(200, event.testAnswer), outcome: 'SKIPPED' };
  const answer = (status: number, body: object): Response =>
    event.needsEmptyAnswer ? reply(200, '', {}) : jsonReply(event.needsStatus200 ? 200 : status, body);

  if (!delivery) return { response: answer(200, SKIPPED), outcome: 'SKIPPED' };
  const { executionId, reused } = await deliver(await adapter.temporal(), adapter.project, delivery);
  return { response: answer(202, { executionId, reused }), outcome: reused ? 'REUSED' : 'OK', executionId };
}

/** Acts on a verified delivery, and records the outcome. */
async function actAndRecord(
  served: ServedHook,
  raw: RawDelivery,
  query: string,
  services: Services,
): Promise<Response> {
  const { flow, hook } = served;
  function record(outcome: string, executionId?: string): void {
    services.metrics.deliveries.inc({ hook: hook.path, outcome });
    const target = { workflowIdentifier: flow.name, executionId: executionId && truncate(executionId, 1000) };
    writeAuditLine(services.log, { who: `webhook:${hook.path}`, tool: 'webhook', ...target, outcome });
  }
  try {
    const { response, outcome, executionId } = await act(served, raw, query, services);
    record(outcome, executionId);
    return response;
  } catch (error) {
    record(asSteptrailError(error).code);
    const status = error instanceof SteptrailError ? STATUS_OF_SENDER_ERROR[error.code] : undefined;
    throw status === undefined ? error : new HttpRefusal(status, asSteptrailError(error).message);
  }
}

/** The flows' `on.webhook`. A delivery's signature is its only credential. */
export function hookRoutes(app: App, services: Services): void {
  const { adapter, settings, isReadOnly, calls } = services;

  async function receive(c: Context<RequestEnv>): Promise<Response> {
    if (isReadOnly) throw new HttpRefusal(404, 'This server is read-only, and serves no hooks.');
    const { incoming } = c.env;
    const query = /\?(.*)/.exec(incoming.url ?? '')?.[1] ?? '';
    const served = await findHook(adapter.project, hookPath(c.req.path));
    if (c.req.method === 'GET' && served?.hook.verify === 'meta')
      return reply(200, answerHandshake(adapter.project, served, query), PLAIN_TEXT);
    if (c.req.method !== 'POST') throw new HttpRefusal(405, 'A hook takes POST.', { headers: { allow: 'POST' } });
    if (!served) throw new HttpRefusal(404, 'No flow has a hook at this path.');
    const raw = await rawDelivery(incoming, settings.maxBodyBytes);
    if (isCertificateCheck(served.hook.verify, raw)) return jsonReply(200, SKIPPED);
    verifyDelivery(served.hook.verify, raw, served.secret, Date.now());

    const response = actAndRecord(served, raw, query, services);
    calls.add(response);
    return response.finally(() => calls.delete(response));
  }

  app.all(`${PREFIX}*`, receive);
}
