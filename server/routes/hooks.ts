import type { IncomingMessage } from 'node:http';
import type { Context } from 'hono';
import { SteptrailError, type ErrorCode } from '../../core/errors.js';
import { clip, mapValues } from '../../core/json.js';
import { asSteptrailError } from '../../mcp-adapter/catalog/call.js';
import { writeAuditLine } from '../../mcp-adapter/catalog/audit.js';
import { deliver } from '../../mcp-adapter/operations/deliver.js';
import { readBody } from '../guards/body.js';
import { HttpRefusal } from '../refusal.js';
import { jsonReply, reply, type App, type RequestEnv, type Services } from '../route.js';
import { findHook, type ServedHook } from '../webhooks/find-hook.js';
import { deliveryOf } from '../webhooks/delivery.js';
import { secretNameOf } from '../../workflows/language/definition/triggers/webhook.js';
import { readRequest, withoutSecret } from '../webhooks/request.js';
import { isCertificateCheck, readEvent, SKIPPED } from '../webhooks/senders.js';
import { verifyDelivery, type RawDelivery } from '../webhooks/signatures.js';

const PREFIX = '/hooks/';

/** The errors that another try would meet again. Any other is a 503, whose cause only the log gives. */
const STATUS_OF_SENDER_FAULT: Partial<Record<ErrorCode, number>> = {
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
  const parsed = readRequest(raw, query);
  const event = readEvent(served.hook.verify, parsed.body, raw);
  if (event.testAnswer) return { response: jsonReply(200, event.testAnswer), outcome: 'SKIPPED' };
  const answer = (status: number, body: object): Response =>
    event.needsEmptyAnswer ? reply(200, '', {}) : jsonReply(status, body);

  const secret = { name: secretNameOf(served.hook), value: served.secret };
  const request = withoutSecret({ ...parsed, body: event.body }, secret);
  const delivery = deliveryOf(served, request, event, adapter.project.settings().vars);
  if (!delivery) return { response: answer(200, SKIPPED), outcome: 'SKIPPED' };
  const { executionId, reused } = await deliver(await adapter.temporal(), adapter.project, delivery);
  return { response: answer(202, { executionId, reused }), outcome: reused ? 'REUSED' : 'OK', executionId };
}

/** Acts on a delivery that has proved its sender, and records how that went. */
async function actAndRecord(
  served: ServedHook,
  raw: RawDelivery,
  query: string,
  services: Services,
): Promise<Response> {
  const { flow, hook } = served;
  function record(outcome: string, executionId?: string): void {
    services.metrics.deliveries.inc({ hook: hook.path, outcome });
    const target = { workflowIdentifier: flow.name, executionId: executionId && clip(executionId, 1000) };
    writeAuditLine(services.log, { who: `webhook:${hook.path}`, tool: 'webhook', ...target, outcome });
  }
  try {
    const { response, outcome, executionId } = await act(served, raw, query, services);
    record(outcome, executionId);
    return response;
  } catch (error) {
    record(asSteptrailError(error).code);
    const status = error instanceof SteptrailError ? STATUS_OF_SENDER_FAULT[error.code] : undefined;
    throw status === undefined ? error : new HttpRefusal(status, asSteptrailError(error).message);
  }
}

/** The flows' `on.webhook`. A delivery's signature is its only credential. */
export function hookRoutes(app: App, services: Services): void {
  const { adapter, settings, isReadOnly, calls } = services;

  async function receive(c: Context<RequestEnv>): Promise<Response> {
    if (isReadOnly) throw new HttpRefusal(404, 'This server is read-only, and serves no hooks.');
    if (c.req.method !== 'POST') throw new HttpRefusal(405, 'A hook takes POST.', { headers: { allow: 'POST' } });
    const { incoming } = c.env;
    const served = await findHook(adapter.project, hookPath(c.req.path));
    if (!served) throw new HttpRefusal(404, 'No flow has a hook at this path.');
    const raw = await rawDelivery(incoming, settings.maxBodyBytes);
    if (isCertificateCheck(served.hook.verify, raw)) return jsonReply(200, SKIPPED);
    verifyDelivery(served.hook.verify, raw, served.secret, Date.now());

    const query = incoming.url?.slice(c.req.path.length + '?'.length) ?? '';
    const response = actAndRecord(served, raw, query, services);
    calls.add(response);
    return response.finally(() => calls.delete(response));
  }

  app.all(`${PREFIX}*`, receive);
}
