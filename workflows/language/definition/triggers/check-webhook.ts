/** Checks a flow's hooks before any delivery arrives. */
import type { ValuePath } from '../../../../core/action-call.js';
import { isReservedName } from '../../../../core/names.js';
import { suggest } from '../../../../core/suggest.js';
import { TYPE_NAMES } from '../../expressions/functions.js';
import { checkExpressions, unknownKey, unknownVar } from '../check-expression.js';
import { referencesOf } from '../field-expressions.js';
import { templateFields, type Field } from '../fields.js';
import type { Problem } from '../problems.js';
import type { Definition } from '../schema.js';
import { allNodes } from '../walk.js';
import { inputKeyProblems, isComputed, type TriggeredFlow } from './check-input.js';
import { isCredentialHeader } from './verify.js';
import { hooksOf, type Webhook } from './webhook.js';

const REQUEST_KEYS = ['body', 'headers', 'query'];

function headerProblem(name: string, { verify }: Webhook): string | undefined {
  if (name !== name.toLowerCase()) return `headers have lower-case names. Write '${name.toLowerCase()}'.`;
  return isCredentialHeader(name, verify)
    ? `"${name}" may hold a credential, so request.headers leaves it out.`
    : undefined;
}

function referenceProblem(
  [name = '', key, subkey]: readonly string[],
  hook: Webhook,
  { vars }: TriggeredFlow,
): string | undefined {
  if (name === 'request' && key === 'headers' && subkey !== undefined) return headerProblem(subkey, hook);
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
export function signalNameProblem(name: string, signals: readonly string[] | undefined): string | undefined {
  // Temporal keeps names that begin with two underscores for itself.
  if (isReservedName(name) || name.startsWith('__')) return `The signal "${name}" is reserved.`;
  if (!signals || signals.includes(name) || signals.some(isComputed)) return undefined;
  const fix = signals.length > 0 ? suggest(name, signals) : 'Add a step with `wait`.';
  return `No step of the flow waits for the signal "${name}". ${fix}`;
}

function signalProblems({ signal }: Webhook, { signals }: TriggeredFlow): Problem[] {
  const message = signal && !isComputed(signal.name) ? signalNameProblem(signal.name, signals) : undefined;
  return message === undefined ? [] : [{ at: ['signal', 'name'], message }];
}

function keyProblems({ key }: Webhook): Problem[] {
  if (key === undefined || referencesOf(templateFields(key, [])).some(([name]) => name === 'request')) return [];
  const message =
    '"key" reads nothing of the request, so every delivery would count as the first one again. Write it as ${{ request.body.id }}.';
  return [{ at: ['key'], message }];
}

function verifyTokenProblems({ verify, verifyToken }: Webhook): Problem[] {
  if (verifyToken === undefined || verify === 'meta') return [];
  return [{ at: ['verifyToken'], isKey: true, message: '"verifyToken" is only for `verify: meta`. Remove it.' }];
}

function hookProblems(hook: Webhook, flow: TriggeredFlow): Problem[] {
  const ofExpressions = fieldsOf(hook).flatMap((field) =>
    checkExpressions(field, (reference) => referenceProblem(reference, hook, flow), ['request']),
  );
  const ofKey = ofExpressions.length > 0 ? [] : keyProblems(hook);
  const ofInput = hook.signal ? [] : inputKeyProblems(hook.input, flow);
  return [...ofExpressions, ...ofKey, ...ofInput, ...signalProblems(hook, flow), ...verifyTokenProblems(hook)];
}

/** The position of a flow's hook in its file. */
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
