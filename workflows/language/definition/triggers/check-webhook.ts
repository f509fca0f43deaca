/** Finds what is wrong with a flow's hooks before any delivery meets it. */
import type { ValuePath } from '../../../../core/action-call.js';
import { isList, isRecord, type JsonObject } from '../../../../core/json.js';
import { isReservedName } from '../../../../core/names.js';
import { suggest } from '../../../../core/suggest.js';
import { TYPE_NAMES } from '../../expressions/functions.js';
import { checkExpressions, unknownKey, unknownVar } from '../check-expression.js';
import type { Problem } from '../problems.js';
import type { Definition } from '../schema.js';
import { allNodes, referencesOf, templateFields, type Field } from '../walk.js';
import { hooksOf, isCredentialHeader, type Webhook } from './webhook.js';

/** What the checks of `on` need to know of its flow. */
export interface TriggeredFlow {
  readonly name: string;
  readonly inputSchema: JsonObject;
  /** The `signal` of each `wait`. Undefined for a TypeScript flow, whose handlers only a run knows. */
  readonly signals?: readonly string[];
  /** Undefined where the project's settings are not known. */
  readonly vars?: readonly string[];
}

const REQUEST_KEYS = ['body', 'headers', 'query'];

const isComputed = (text: string): boolean => text.includes('${{');

function headerFault(name: string): string | undefined {
  if (name !== name.toLowerCase()) return `headers have lower-case names. Write '${name.toLowerCase()}'.`;
  return isCredentialHeader(name) ? `"${name}" may hold a credential, so request.headers leaves it out.` : undefined;
}

function referenceFault([name = '', key, subkey]: readonly string[], { vars }: TriggeredFlow): string | undefined {
  if (name === 'request' && key === 'headers' && subkey !== undefined) return headerFault(subkey);
  if (name === 'request') return unknownKey('field of request', key, REQUEST_KEYS);
  if (name === 'vars') return unknownVar(key, vars);
  if (name === 'secrets') return "a hook's input is stored in history, so only its `secret` may name a secret.";
  if (TYPE_NAMES.includes(name)) return undefined;
  return `"${name}" is not in scope. A hook sees \`request\` and \`vars\`, as in request.headers['x-github-event'].`;
}

function fieldsOf(hook: Webhook): Field[] {
  return [
    ...templateFields(hook.if, ['if'], { isCondition: true }),
    ...(['input', 'key', 'signal'] as const).flatMap((key) => templateFields(hook[key], [key])),
  ];
}

export function signalsOf(definition: Definition): string[] {
  return allNodes(definition).flatMap(({ wait }) => wait?.signal ?? []);
}

/** Why a flow cannot be sent a signal of this name, if it cannot. */
export function signalFault(name: string, signals: readonly string[] | undefined): string | undefined {
  // Temporal keeps names that begin with two underscores for itself.
  if (isReservedName(name) || name.startsWith('__')) return `The signal "${name}" is reserved.`;
  if (!signals || signals.includes(name) || signals.some(isComputed)) return undefined;
  const fix = signals.length > 0 ? suggest(name, signals) : 'Add a step with `wait`.';
  return `No step of the flow waits for the signal "${name}". ${fix}`;
}

function signalProblems({ signal }: Webhook, { signals }: TriggeredFlow): Problem[] {
  const message = signal && !isComputed(signal.name) ? signalFault(signal.name, signals) : undefined;
  return message === undefined ? [] : [{ at: ['signal', 'name'], message }];
}

/** Only the keys of `input` can be judged here. Their values come with a delivery. */
function inputProblems({ input, signal }: Webhook, { inputSchema }: TriggeredFlow): Problem[] {
  const { type, properties, required, additionalProperties } = inputSchema;
  const isUnknownYet = input === undefined || (typeof input === 'string' && isComputed(input));
  if (signal || isUnknownYet || type !== 'object') return [];
  if (!isRecord(input))
    return [{ at: ['input'], message: '"input" must be a map of the flow\'s inputs, or a ${{ }} that gives one.' }];
  const names = Object.keys(isRecord(properties) ? properties : {});
  const unknown = additionalProperties === false ? Object.keys(input).filter((key) => !names.includes(key)) : [];
  const missing = (isList(required) ? required.map(String) : []).filter((name) => !Object.hasOwn(input, name));
  return [
    ...unknown.map((key) => ({
      at: ['input', key],
      isKey: true,
      message: `The flow has no input "${key}". ${suggest(key, names)}`,
    })),
    ...missing.map((name) => ({ at: ['input'], message: `The flow's input "${name}" is missing. Add it.` })),
  ];
}

function keyProblems({ key }: Webhook): Problem[] {
  if (key === undefined || referencesOf(templateFields(key, [])).some(([name]) => name === 'request')) return [];
  const message =
    '"key" reads nothing of the request, so every delivery would count as the first one again. Write it as ${{ request.body.id }}.';
  return [{ at: ['key'], message }];
}

function hookProblems(hook: Webhook, flow: TriggeredFlow): Problem[] {
  const ofExpressions = fieldsOf(hook).flatMap((field) =>
    checkExpressions(field, (reference) => referenceFault(reference, flow), ['request']),
  );
  const ofKey = ofExpressions.length > 0 ? [] : keyProblems(hook);
  return [...ofExpressions, ...ofKey, ...inputProblems(hook, flow), ...signalProblems(hook, flow)];
}

/** Where a flow's hook stands in its file. */
export function hookAt(written: Webhook | Webhook[] | undefined, index: number): ValuePath {
  return Array.isArray(written) ? ['on', 'webhook', index] : ['on', 'webhook'];
}

export function webhookProblems(written: Webhook | Webhook[] | undefined, flow: TriggeredFlow): Problem[] {
  const hooks = hooksOf(flow.name, written);
  return hooks.flatMap((hook, index) => {
    const isRepeated = hooks.findIndex(({ path }) => path === hook.path) < index;
    const ofPath = isRepeated
      ? [{ at: [], message: `Two hooks have the path "${hook.path}". Give each its own.` }]
      : [];
    return [...ofPath, ...hookProblems(hook, flow)].map((problem) => ({
      ...problem,
      at: [...hookAt(written, index), ...problem.at],
    }));
  });
}
