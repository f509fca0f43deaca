/** What a delivery asks for, by its hook's expressions. No I/O. */
import { SteptrailError } from '../../core/errors.js';
import { canonicalJson, truncate, ownValue } from '../../core/json.js';
import { loneSurrogateMessage } from '../../core/text.js';
import type { Delivery, DeliveryKey } from '../../mcp-adapter/operations/deliver.js';
import type { ProjectFlow } from '../../project/flows/flow.js';
import { sha256 } from '../../platform/hash.js';
import { signalNameProblem, signalsOf } from '../../workflows/language/definition/triggers/check-webhook.js';
import { secretNameOf } from '../../workflows/language/definition/triggers/webhook.js';
import type { Variables } from '../../workflows/language/expressions/evaluate.js';
import { evaluateCondition, renderCall, TemplateError } from '../../workflows/language/expressions/template.js';
import type { ServedHook } from './find-hook.js';
import { readRequest, withoutSecret, type HookRequest } from './request.js';
import { readEvent, type SentEvent } from './senders.js';
import type { RawDelivery } from './signatures.js';

/** Temporal's own limit on an id or a name. */
const MAX_NAME_LENGTH = 1000;

function evaluated<T>(field: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    throw new SteptrailError(
      'INVALID_INPUT',
      `The hook's ${field}, \`${truncate(error.expression, 300)}\`, failed on this delivery: ${truncate(error.message, 500)}`,
    );
  }
}

function valueOf(field: string, template: unknown, variables: Variables): unknown {
  return evaluated(field, () => renderCall(template, variables).value);
}

function nameOf(field: string, template: string, variables: Variables): string {
  const value = valueOf(field, template, variables);
  const text = typeof value === 'number' ? String(value) : value;
  if (typeof text === 'string' && !text.isWellFormed())
    throw new SteptrailError('INVALID_INPUT', `The hook's ${field}: ${loneSurrogateMessage(text)}`);
  if (typeof text === 'string' && text !== '' && text.length <= MAX_NAME_LENGTH) return text;
  throw new SteptrailError(
    'INVALID_INPUT',
    `The hook's ${field} must give a number, or text of 1 to ${MAX_NAME_LENGTH} characters, and gave ${truncate(JSON.stringify(value), 100)}.`,
  );
}

function signalOf({ flow, hook: { signal } }: ServedHook, variables: Variables): Delivery['signal'] {
  if (!signal) return undefined;
  const name = nameOf('signal.name', signal.name, variables);
  const fault = signalNameProblem(name, flow.kind === 'yaml' ? signalsOf(flow.definition) : undefined);
  if (fault !== undefined) throw new SteptrailError('INVALID_INPUT', fault);
  return { name, executionId: nameOf('signal.executionId', signal.executionId, variables) };
}

/** Such a flow refuses every key of an input, and has no use for the body. */
function takesNoInput(flow: ProjectFlow): boolean {
  return flow.kind === 'yaml' && Object.keys(flow.definition.inputs ?? {}).length === 0;
}

function inputOf({ flow, hook }: ServedHook, request: HookRequest, variables: Variables): unknown {
  if (hook.input !== undefined) return valueOf('input', hook.input, variables);
  return !hook.signal && takesNoInput(flow) ? undefined : request.body;
}

/** Keys are kept apart by path, so one sender cannot use up another's, or those of callers. */
function keyOf(path: string, key: string, content: unknown, conflict: string): DeliveryKey {
  return { id: JSON.stringify(['webhook', path, key]), digest: sha256(canonicalJson(content), 32), conflict };
}

/** Undefined when the hook's `if` is false. */
function deliveryOf(
  served: ServedHook,
  request: HookRequest,
  event: SentEvent,
  vars: Readonly<Record<string, unknown>>,
): Delivery | undefined {
  const { flow, hook } = served;
  const variables: Variables = (name) => ownValue<unknown>({ request, vars }, name);
  if (!evaluated('if', () => evaluateCondition(hook.if ?? true, variables))) return undefined;
  const delivery = {
    flowName: flow.name,
    input: inputOf(served, request, variables),
    signal: signalOf(served, variables),
  };

  if (hook.key !== undefined) {
    // Deliveries that differ may share such a key, so only what they ask for must agree.
    const conflict = 'An earlier delivery had this `key`, and gave another input.';
    return { ...delivery, key: keyOf(hook.path, nameOf('key', hook.key, variables), delivery, conflict) };
  }
  if (event.id === undefined) return delivery;
  const conflict =
    event.unsignedId === undefined
      ? 'An earlier delivery had this id, with another body or query.'
      : "An earlier delivery had this body, with another id or query, so this one is treated as a replay. If it is not one, set the hook's `key`.";
  const content = [request.body, request.query, event.unsignedId, delivery.signal];
  return { ...delivery, key: keyOf(hook.path, event.id, content, conflict) };
}

/** Applies a hook to a verified request. There is no `delivery` for a ping, or when `if` is false. */
export function mapRequest(
  served: ServedHook,
  raw: RawDelivery,
  query: string,
  vars: Readonly<Record<string, unknown>>,
): { readonly event: SentEvent; readonly delivery?: Delivery } {
  const { hook, secret } = served;
  const parsed = readRequest(raw, query, hook.verify);
  const event = readEvent(hook.verify, parsed.body, raw);
  if (event.testAnswer) return { event };
  const request = withoutSecret({ ...parsed, body: event.body }, { name: secretNameOf(hook.secret), value: secret });
  return { event, delivery: deliveryOf(served, request, event, vars) };
}
