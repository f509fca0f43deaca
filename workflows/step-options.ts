/** A project's TypeScript is not type-checked as it loads, so `step()` checks its options itself. */
import { heartbeatTimeoutProblem } from '../core/heartbeats.js';
import { isList, isRecord } from '../core/json.js';
import { whyNotLocal } from '../core/local-calls.js';
import { suggest } from '../core/suggest.js';

const IN_YAML = 'Put it in a YAML flow, and run that with executeChild.';
const WITH_CATCH = 'Use try and catch.';

/** The keys of a YAML step that `step()` lacks, and what to do instead. */
const ALTERNATIVES = new Map([
  ...['agent', 'asset'].map((key) => [key, IN_YAML] as const),
  ...['undo', 'continueOnError'].map((key) => [key, WITH_CATCH] as const),
  ...['set', 'if', 'steps', 'parallel', 'forEach', 'loop'].map((key) => [key, 'Write it in TypeScript.'] as const),
  ['approval', 'Use approval from steptrail/workflow.'],
  ['fail', 'Throw an ApplicationFailure.'],
  ['sleep', 'Make it a step of its own.'],
  ['wait', 'Use setHandler and condition from @temporalio/workflow.'],
  ['workflow', 'Use executeChild from @temporalio/workflow, or give `detach: true` to start it and go on.'],
]);

interface Shape {
  readonly keys: readonly string[];
  /** It must have exactly one of these. */
  readonly oneOf?: readonly string[];
}

const STEP = {
  keys: [
    'name',
    'uses',
    'with',
    'local',
    'readOnly',
    'timeout',
    'heartbeatTimeout',
    'retry',
    'rateLimit',
    'verify',
    'write',
    'recover',
  ],
  oneOf: ['uses'],
};
const SLEEP = { keys: ['name', 'sleep'] };
const UNTIL = { keys: ['until'], oneOf: ['until'] };
const DETACH = { keys: ['name', 'workflow', 'with', 'detach', 'retry'], oneOf: ['workflow'] };
const RETRY = { keys: ['attempts', 'delay', 'backoff', 'maxDelay', 'if'] };
const CHECK = { keys: ['that', 'schema', 'uses', 'with', 'message'], oneOf: ['that', 'schema', 'uses'] };
const WRITE = { keys: ['uses', 'with'], oneOf: ['uses'] };
const RECOVER = { keys: ['uses', 'with', 'set'], oneOf: ['uses', 'set'] };

function shapeProblem(what: string, value: unknown, { keys, oneOf }: Shape): string | undefined {
  if (!isRecord(value)) return `${what} must be an object.`;
  const given = Object.keys(value).filter((key) => value[key] !== undefined);
  const unknown = given.find((key) => !keys.includes(key));
  if (unknown !== undefined)
    return `${what} cannot have "${unknown}". ${ALTERNATIVES.get(unknown) ?? suggest(unknown, keys)}`;
  if (oneOf && given.filter((key) => oneOf.includes(key)).length !== 1)
    return `${what} must have ${oneOf.length > 1 ? 'one of ' : ''}${oneOf.map((key) => `"${key}"`).join(', ')}.`;
  const namesNoAction =
    'uses' in value && value.uses !== undefined && (typeof value.uses !== 'string' || value.uses === '');
  return namesNoAction ? `${what} must give an action's name as "uses".` : undefined;
}

function listProblem(key: string, list: unknown, shape: Shape): string | undefined {
  if (!isList(list)) return `"${key}" must be a list.`;
  return list.map((entry) => shapeProblem(`An entry of "${key}"`, entry, shape)).find(Boolean);
}

function heartbeatProblem(timeout: unknown): string | undefined {
  const problem = timeout === undefined ? undefined : heartbeatTimeoutProblem(timeout);
  return problem && `"heartbeatTimeout": ${problem}`;
}

function retryProblem(retry: unknown): string | undefined {
  const isFit = !isRecord(retry) || retry.if === undefined || typeof retry.if === 'function';
  if (!isFit) return 'The "if" of "retry" must be a function, as in (error) => error.status === 429.';
  return shapeProblem('"retry"', retry ?? {}, RETRY);
}

function localProblem(options: Readonly<Record<string, unknown>>): string | undefined {
  const { local = false } = options;
  if (typeof local !== 'boolean') return '"local" must be true or false.';
  const [key, why] = (local ? whyNotLocal(options) : undefined) ?? [];
  return key && `"local" cannot go with this "${key}". ${why ?? ''} Leave one of them out.`;
}

/** The first thing that is wrong with the options of `step()`. */
export function optionsProblem(options: unknown): string | undefined {
  const given = isRecord(options) ? options : {};
  const { heartbeatTimeout, retry, verify, write, recover } = given;
  return (
    shapeProblem('The options', options, STEP) ??
    heartbeatProblem(heartbeatTimeout) ??
    retryProblem(retry) ??
    localProblem(given) ??
    listProblem('verify', verify ?? [], CHECK) ??
    listProblem('write', write ?? [], WRITE) ??
    (recover ? shapeProblem('"recover"', recover, RECOVER) : undefined)
  );
}

export function sleepProblem(options: { readonly sleep: unknown }): string | undefined {
  const { sleep } = options;
  if (sleep instanceof Date) return 'For a moment, write sleep: { until: date }.';
  return (
    shapeProblem('The options', options, SLEEP) ??
    (typeof sleep === 'string' ? undefined : shapeProblem('"sleep"', sleep, UNTIL))
  );
}

export function detachProblem(options: { readonly workflow: unknown; readonly retry?: unknown }): string | undefined {
  const isNamed = typeof options.workflow === 'string' && options.workflow !== '';
  return (
    shapeProblem('The options', options, DETACH) ??
    (isNamed ? retryProblem(options.retry) : `"workflow" must be a flow's name.`)
  );
}
