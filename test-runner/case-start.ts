/** How a case starts its flow: with an input, or through one of the flow's triggers. */
import { stringify as stringifyForm, type ParsedUrlQueryInput } from 'node:querystring';
import { SteptrailError } from '../core/errors.js';
import { canonicalJson, isRecord, mapValues, stringifyJson } from '../core/json.js';
import { suggest } from '../core/suggest.js';
import type { ProjectFlow } from '../project/flows/flow.js';
import { startOnFault } from '../project/triggers/fault.js';
import { checkInput, coerceInput } from '../project/flows/input.js';
import { FORM_TYPE, MULTIPART_TYPE } from '../server/webhooks/body.js';
import { isLegacyCharset, parseContentType } from '../server/webhooks/content-type.js';
import { mapRequest } from '../server/webhooks/delivery.js';
import type { ServedHook } from '../server/webhooks/find-hook.js';
import type { RawDelivery } from '../server/webhooks/signatures.js';
import type { Problem } from '../workflows/language/definition/problems.js';
import { hooksOf } from '../workflows/language/definition/triggers/webhook.js';
import type { CaseDefinition, CaseRequest } from './schema.js';

type Vars = Readonly<Record<string, unknown>>;

export interface RunStart {
  readonly input: unknown;
  readonly trigger?: 'fault' | 'webhook';
  readonly scheduledAt?: Date;
}

/** The trigger ignores what the case gives it, and starts no run. */
export interface NoStart {
  readonly skipped: 'fault' | 'request';
  readonly reason: string;
}

export type CaseStart = RunStart | NoStart;

const invalid = (message: string): SteptrailError => new SteptrailError('INVALID_INPUT', message);

function chooseHook({ name, on }: ProjectFlow, path: string | undefined): ServedHook['hook'] {
  const hooks = hooksOf(name, on?.webhook);
  const starting = hooks.filter(({ signal }) => !signal);
  const paths = starting.map((hook) => hook.path);
  if (starting.length === 0) throw invalid(`${name} has no on.webhook that starts it, so no request does.`);
  if (path === undefined && starting.length > 1)
    throw invalid(`${name} has several hooks. Give \`path\`, as one of: ${paths.join(', ')}.`);
  const hook = path === undefined ? starting[0] : hooks.find((each) => each.path === path);
  if (!hook) throw invalid(`${name} has no hook with the path "${path ?? ''}". ${suggest(path ?? '', paths)}`);
  if (hook.signal) throw invalid(`The hook "${hook.path}" sends a signal, and starts no run. Use \`signals\`.`);
  return hook;
}

/** A multipart field is text, whatever YAML made of it. A map stands for a file. */
function asPart(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asPart);
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : (value ?? '');
}

function bodyText(body: unknown, contentType: string | undefined): string {
  if (body === undefined) return '';
  const { essence, charset } = parseContentType(contentType);
  const isForm = essence === FORM_TYPE && isRecord(body);
  if (isForm && Object.values(body).flat().some(isRecord))
    throw invalid("A form's field is text, or a list of texts. Write JSON in a field as text.");
  const sent = essence === MULTIPART_TYPE && isRecord(body) ? mapValues(body, asPart) : body;
  const text = typeof sent === 'string' ? sent : stringifyJson(sent);
  if (isLegacyCharset(charset) && /\P{ASCII}/u.test(text))
    throw invalid(`A case's body is sent as UTF-8. Take the charset ${charset} out of its Content-Type.`);
  return isForm ? stringifyForm(body as ParsedUrlQueryInput) : text;
}

/** The request as the server would have received it. */
function asDelivery({ headers: written = {}, body }: CaseRequest): RawDelivery {
  const headers = Object.fromEntries(
    Object.entries(written).map(([name, value]) => [name.toLowerCase(), String(value)]),
  );
  return { headers, body: Buffer.from(bodyText(body, headers['content-type'])) };
}

function startByRequest(flow: ProjectFlow, request: CaseRequest, vars: Vars): CaseStart {
  // A test has no secrets, so there is none to mask.
  const served = { flow, hook: chooseHook(flow, request.path), secret: '' };
  const { event, delivery } = mapRequest(served, asDelivery(request), stringifyForm(request.query), vars);
  if (delivery) return { input: delivery.input, trigger: 'webhook' };
  const reason = event.testAnswer ? 'The request only tests the address' : 'The `if` of on.webhook is false';
  return { skipped: 'request', reason };
}

function startByFault(flow: ProjectFlow, fault: object, vars: Vars): CaseStart {
  if (!flow.on?.fault) throw invalid(`${flow.name} has no on.fault, so no fault starts it.`);
  const start = startOnFault(flow, fault, vars);
  return start ? { ...start, trigger: 'fault' } : { skipped: 'fault', reason: 'The `if` of on.fault is false' };
}

/** What the flow's own schedules would start it with. */
function scheduledInput({ name, on }: ProjectFlow): unknown {
  const inputs = (on?.schedule ?? []).map(({ input }) => input);
  if (new Set(inputs.map((input) => canonicalJson(input ?? {}))).size <= 1) return inputs[0];
  throw invalid(`The schedules of ${name} have different inputs. Give the case an \`input\`.`);
}

function uncheckedStart(
  flow: ProjectFlow,
  { input, fault, request, scheduledAt }: CaseDefinition,
  vars: Vars,
): CaseStart {
  if (fault) return startByFault(flow, fault, vars);
  if (request) return startByRequest(flow, request, vars);
  if (scheduledAt === undefined) return { input };
  return { input: input === undefined ? scheduledInput(flow) : input, scheduledAt: new Date(scheduledAt) };
}

/** Returns how the case starts, or the problem that prevents that. */
export function caseStart(flow: ProjectFlow, given: CaseDefinition, vars: Vars): CaseStart | Problem {
  const keys = (['input', 'scheduledAt', 'request', 'fault'] as const).filter((key) => given[key] !== undefined);
  const [first = 'input', second] = keys;
  const last = keys.at(-1) ?? first;
  // Only a schedule takes an input too.
  if (second !== undefined && last !== 'scheduledAt')
    return { at: [last], isKey: true, message: `A case has \`${first}\` or \`${last}\`. Keep one.` };
  try {
    const start = uncheckedStart(flow, given, vars);
    return 'skipped' in start ? start : { ...start, input: checkInput(flow, coerceInput(flow, start.input)) };
  } catch (error) {
    if (!(error instanceof SteptrailError)) throw error;
    return { at: [first], message: error.message.replace(/ No run was started\..*$/, '') };
  }
}
