/** Compares what a case expects with what its runs did. */
import type { ValuePath } from '../core/action-call.js';
import { truncate, isList, isRecord, ownValue } from '../core/json.js';
import { joinPath } from '../core/label.js';
import type { PayloadDecoder } from '../mcp-adapter/temporal/decode.js';
import type { Executions } from '../mcp-adapter/temporal/executions.js';
import type { Execution } from '../mcp-adapter/trail/execution.js';
import { errorOf, recordedErrorOf, type Failure } from '../mcp-adapter/trail/failure.js';
import type { Problem } from '../workflows/language/definition/problems.js';
import { matchesPath } from '../workflows/testing/paths.js';
import { firstValue, inputOf, type Attempt, type ScopedExecution } from './observed.js';
import type { StepExpectation } from './schema.js';
import type { Entry, TestCase } from './test-file.js';

const show = (value: unknown): string => (value === undefined ? 'nothing' : truncate(JSON.stringify(value), 1000));

/** A map may leave keys out, unless it is empty. A list has all its items, in order. */
function differences(what: string, at: ValuePath, expected: unknown, actual: unknown): Problem[] {
  if (isRecord(expected) && isRecord(actual) && Object.keys(expected).length > 0) {
    return Object.entries(expected).flatMap(([key, value]) =>
      differences(`${what}.${key}`, [...at, key], value, ownValue(actual, key)),
    );
  }
  if (isList(expected) && isList(actual) && expected.length === actual.length)
    return expected.flatMap((item, index) => differences(`${what}[${index}]`, [...at, index], item, actual[index]));
  const isSame = JSON.stringify(expected) === JSON.stringify(actual);
  return isSame ? [] : [{ at, message: `${what}: expected ${show(expected)}, got ${show(actual)}.` }];
}

function errorDifferences(what: string, at: ValuePath, text: string, failure: Failure | undefined): Problem[] {
  const message = failure && errorOf(failure).message;
  // A step's error wraps that of its action or its child, and may add to the message.
  const error = failure && recordedErrorOf(failure);
  if (error && [error, ...error.causes].some((each) => each.message.includes(text))) return [];
  return [{ at, message: `${what}: expected an error that holds ${show(text)}, got ${show(message)}.` }];
}

function statusDifferences(what: string, at: ValuePath, expected: string, actual: string, why = ''): Problem[] {
  return expected === actual ? [] : [{ at, message: `${what}: expected ${expected}, got ${actual}. ${why}`.trim() }];
}

const reasonOf = (failure: Failure | undefined): string | undefined =>
  failure && truncate(errorOf(failure).message, 1000);

function whyStillRunning(executions: readonly ScopedExecution[]): string {
  const waits = executions.flatMap(({ scope, execution }) =>
    execution.waits.map(({ wait }) =>
      wait.for === 'approval' ? `the approval ${joinPath(scope, wait.path)}` : `the signal "${wait.signal}"`,
    ),
  );
  const what = waits.length > 0 ? ` for ${waits.slice(0, 5).join(' and ')},` : '';
  return `It waits${what} with no timeout. Answer it under \`approvals\` or \`signals\`.`;
}

export async function runDifferences(
  decoder: PayloadDecoder,
  { expect }: TestCase,
  flow: Execution,
  executions: readonly ScopedExecution[],
): Promise<Problem[]> {
  const { status = expect.error === undefined ? 'COMPLETED' : 'FAILED', output, error } = expect;
  const actual = flow.close?.status ?? 'RUNNING';
  const why = flow.close ? reasonOf(flow.failure) : whyStillRunning(executions);
  const wrongStatus = statusDifferences('status', ['expect', 'status'], status, actual, why);
  if (wrongStatus.length > 0) return wrongStatus;
  const result = actual === 'COMPLETED' ? await firstValue(decoder, flow.close?.result) : undefined;
  return [
    ...(output === undefined ? [] : differences('output', ['expect', 'output'], output, result)),
    ...(error === undefined ? [] : errorDifferences('error', ['expect', 'error'], error, flow.failure)),
  ];
}

export async function labelDifferences(reader: Executions, { expect }: TestCase, flow: Execution): Promise<Problem[]> {
  if (!expect.labels) return [];
  const { labels } = await reader.describe({ executionId: flow.id });
  return differences('labels', ['expect', 'labels'], expect.labels, labels);
}

async function attemptDifferences(
  decoder: PayloadDecoder,
  path: string,
  at: ValuePath,
  expected: StepExpectation,
  attempts: readonly Attempt[],
): Promise<Problem[]> {
  const last = attempts.at(-1);
  if (!last) return [];
  const { status = last.status, error } = expected;
  const ran = attempts.filter((attempt) => attempt.status !== 'SKIPPED');
  const actual = {
    attempts: ran.reduce((sum, { count }) => sum + count, 0),
    with: last.input && (await inputOf(decoder, last)),
    output: last.status === 'COMPLETED' ? await firstValue(decoder, last.output) : undefined,
  };
  return [
    ...statusDifferences(path, [...at, 'status'], status, last.status, reasonOf(last.failure)),
    ...(['attempts', 'with', 'output'] as const).flatMap((key) =>
      expected[key] === undefined ? [] : differences(`${path}: ${key}`, [...at, key], expected[key], actual[key]),
    ),
    ...(error === undefined ? [] : errorDifferences(path, [...at, 'error'], error, last.failure)),
  ];
}

/** Puts `each[2]` before `each[10]`, and `price` before `price[1]`. */
const inOrderOfIndexes = new Intl.Collator('en', { numeric: true }).compare;

export async function stepDifferences(
  decoder: PayloadDecoder,
  { key, at, pattern, hasKnownNames, values, isList: hasOneForEach }: Entry<StepExpectation>,
  byPath: ReadonlyMap<string, readonly Attempt[]>,
): Promise<Problem[]> {
  const paths = [...byPath.keys()].filter((path) => matchesPath(pattern, path)).sort(inOrderOfIndexes);
  const problem = (message: string): Problem[] => [{ at, isKey: true, message }];
  if (paths.length === 0) {
    if (!values.every(({ status }) => status === 'NOT_RUN')) return problem(`${key} did not run.`);
    return hasKnownNames ? [] : problem(`${key} did not run, and nothing shows that the flow has such a step.`);
  }
  if (hasOneForEach && values.length !== paths.length)
    return problem(`${key}: expected ${values.length} item(s) or pass(es), got ${paths.length}.`);
  const found = paths.map((path, index) => {
    const [expected = {}, place] = hasOneForEach ? [values[index], [...at, index]] : [values[0], at];
    return attemptDifferences(decoder, path, place, expected, byPath.get(path) ?? []);
  });
  return (await Promise.all(found)).flat();
}
