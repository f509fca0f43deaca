/** Reads a file of tests/, and checks it against the flow that it tests. */
import type { z } from 'zod';
import type { ValuePath } from '../core/action-call.js';
import { isList, messageOf } from '../core/json.js';
import { suggest } from '../core/suggest.js';
import { readDefinitionText } from '../project/flows/texts.js';
import { formatInvalid, type Flows } from '../project/flows/index.js';
import { atStart, parseYaml, type FileProblem, type ParsedYaml } from '../project/yaml/index.js';
import { fileErrors, problemsOf, type Problem } from '../workflows/language/definition/problems.js';
import { allNodes, isContainerForm } from '../workflows/language/definition/walk.js';
import { caseStart, type CaseStart } from './case-start.js';
import { testFileSchema, type CaseDefinition, type Decision, type StepExpectation, type Stub } from './schema.js';
import { findTarget, type Target } from './step-keys.js';

/** What a case says of one step or signal. */
export interface Entry<Value> extends Pick<Target, 'pattern' | 'hasKnownNames'> {
  readonly key: string;
  /** The key's path within the case. */
  readonly at: ValuePath;
  readonly values: readonly Value[];
  /** Whether each value is used once. Otherwise the single value is used every time. */
  readonly isList: boolean;
}

export interface TestCase {
  readonly name: string;
  readonly file: string;
  readonly flow: string;
  readonly start: CaseStart;
  /** The vars that replace the project's. */
  readonly vars: CaseDefinition['vars'];
  readonly stubs: readonly Entry<Stub>[];
  readonly approvals: readonly Entry<Decision>[];
  readonly signals: readonly Entry<unknown>[];
  readonly expect: Omit<NonNullable<CaseDefinition['expect']>, 'steps'>;
  readonly expectedSteps: readonly Entry<StepExpectation>[];
  /** Finds a problem's line, given its path within the case. */
  readonly locate: (problem: Problem) => FileProblem;
}

/** Why some values do not suit what their key names, if they do not. */
type EntryCheck<Value> = (key: string, target: Target, values: readonly Value[]) => string | undefined;

const checkStubs: EntryCheck<Stub> = (key, { form, parts }, stubs) => {
  if (form !== undefined && !['uses', 'agent', 'workflow'].includes(form)) {
    const instead = parts.length > 0 ? parts.map((part) => `"${key}/${part}"`).join(' or ') : 'a step that does';
    if (form === 'approval' || form === 'wait')
      return `"${key}" waits, and calls nothing. Answer it under \`${form === 'wait' ? 'signals' : 'approvals'}\`.`;
    return `"${key}" is a \`${form}\` step, and calls nothing itself. Stub ${instead}.`;
  }
  if (form === 'workflow' && stubs.includes('real'))
    return `A child workflow runs unless it has a stub. Remove this, and stub its steps as "${key}/ID".`;
  const callsTools = stubs.some((stub) => stub !== 'real' && stub.toolCalls);
  return callsTools && form !== 'agent' ? `"${key}" is not an agent, so it cannot have \`toolCalls\`.` : undefined;
};

const checkDecisions: EntryCheck<Decision> = (key, { form = 'approval', needsApproval }) =>
  form === 'approval' || needsApproval ? undefined : `"${key}" is a \`${form}\` step, and asks for no approval.`;

const checkExpectations: EntryCheck<StepExpectation> = (key, { form = 'uses' }, expected) => {
  const saysMore = (entry: StepExpectation): boolean => Object.keys(entry).length > 1;
  if (isContainerForm(form) && expected.some((entry) => entry.status !== 'SKIPPED' || saysMore(entry)))
    return `"${key}" holds steps, and is in the tree only when it is SKIPPED. Name a step inside it.`;
  return expected.some((entry) => entry.status === 'NOT_RUN' && saysMore(entry))
    ? 'Nothing more can be expected of a step that is NOT_RUN.'
    : undefined;
};

/** The signals that a flow and its children wait for. Undefined when only a run can tell. */
function signalsOf(flows: Flows, name: string): string[] | undefined {
  const flow = flows.get(name);
  if (flow.kind === 'typescript') return undefined;
  const own = allNodes(flow.definition).flatMap(({ wait }) => wait?.signal ?? []);
  const all = [...own, ...flow.children.flatMap((child) => signalsOf(flows, child.name))];
  return all.every((signal): signal is string => signal !== undefined && !signal.includes('${{')) ? all : undefined;
}

function valuesOf<Value>(given: Value | readonly Value[]): Pick<Entry<Value>, 'values' | 'isList'> {
  return isList(given) ? { values: given, isList: true } : { values: [given], isList: false };
}

/** Checks the cases of one flow. */
class CaseChecker {
  readonly problems: Problem[] = [];

  constructor(
    private readonly flows: Flows,
    private readonly flow: string,
  ) {}

  start(given: CaseDefinition): CaseStart {
    const { vars } = this.flows.settings;
    for (const name of Object.keys(given.vars ?? {}).filter((each) => !Object.hasOwn(vars, each))) {
      const message = `steptrail.yaml has no var "${name}". ${suggest(name, Object.keys(vars))}`;
      this.problems.push({ at: ['vars', name], isKey: true, message });
    }
    const start = caseStart(this.flows.get(this.flow), given, { ...vars, ...given.vars });
    if (!('message' in start)) return start;
    this.problems.push(start);
    return { input: undefined };
  }

  steps<Value>(
    section: ValuePath,
    byKey: Readonly<Record<string, Value | Value[]>> | undefined,
    check: EntryCheck<Value>,
  ): Entry<Value>[] {
    const entries: Entry<Value>[] = [];
    for (const [key, given] of Object.entries(byKey ?? {})) {
      const at = [...section, key];
      const target = findTarget(this.flows, this.flow, key);
      if (typeof target === 'string') {
        this.problems.push({ at, isKey: true, message: target });
        continue;
      }
      const entry = { key, at, ...target, ...valuesOf<Value>(given) };
      const twin = entries.find(({ pattern }) => pattern === target.pattern);
      const message = twin
        ? `"${key}" and "${twin.key}" name the same step. Keep one.`
        : check(key, target, entry.values);
      if (message !== undefined) this.problems.push({ at, isKey: true, message });
      entries.push(entry);
    }
    return entries;
  }

  signals(byName: CaseDefinition['signals']): Entry<unknown>[] {
    const known = signalsOf(this.flows, this.flow);
    return Object.entries(byName ?? {}).map(([key, given]) => {
      const at = ['signals', key];
      if (known && !known.includes(key))
        this.problems.push({
          at,
          isKey: true,
          message: `No step waits for the signal "${key}". ${suggest(key, known)}`,
        });
      return { key, at, pattern: key, hasKnownNames: known !== undefined, ...valuesOf(given) };
    });
  }
}

/** zod says only that a value fits no branch of a union. The branch for its type has the reason. */
function withoutUnions(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== 'invalid_union') return [issue];
  const isOfOtherType = ({ code, path }: z.core.$ZodIssue): boolean =>
    path.length === 0 && (code === 'invalid_type' || code === 'invalid_value');
  const branches = issue.errors.map((issues) => issues.flatMap(withoutUnions));
  const branch = branches.find((issues) => !issues.some(isOfOtherType)) ?? branches.at(-1) ?? [];
  return branch.map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] }));
}

function readYaml(path: string): ParsedYaml {
  try {
    return parseYaml(readDefinitionText(path));
  } catch (error) {
    return { problems: [atStart(messageOf(error))] };
  }
}

export interface TestFile {
  readonly file: string;
  readonly cases: readonly TestCase[];
  readonly problems: readonly FileProblem[];
}

/** @param file The name to show it by. */
export function readTestFile(flows: Flows, path: string, file: string): TestFile {
  const refuse = (problems: readonly FileProblem[]): TestFile => ({ file, cases: [], problems });
  const yaml = readYaml(path);
  if (yaml.problems) return refuse(yaml.problems);
  if (yaml.value === null) return refuse([atStart('The file is empty. A test needs `flow` and `cases`.')]);
  const parsed = testFileSchema.safeParse(yaml.value, { error: fileErrors });
  if (!parsed.success)
    return refuse(problemsOf(yaml.value, parsed.error.issues.flatMap(withoutUnions)).map(yaml.locate));

  const { flow, cases: written } = parsed.data;
  if (!flows.valid.has(flow)) {
    const broken = flows.invalid.filter(({ name }) => name === flow);
    const message =
      broken.length > 0
        ? `${flow} does not load. Fix it, then try again.\n${formatInvalid(broken)}`
        : `The project has no flow "${flow}". ${suggest(flow, [...flows.valid.keys()])}`;
    return refuse([yaml.locate({ at: ['flow'], message })]);
  }
  const problems: FileProblem[] = [];
  const cases = written.map((given, index) => {
    const { name, vars, stubs, approvals, signals, expect: { steps, ...expect } = {} } = given;
    const locate = (problem: Problem): FileProblem => yaml.locate({ ...problem, at: ['cases', index, ...problem.at] });
    const checker = new CaseChecker(flows, flow);
    const checked: TestCase = {
      ...{ name, file, flow, vars, expect, locate },
      start: checker.start(given),
      stubs: checker.steps(['stubs'], stubs, checkStubs),
      approvals: checker.steps(['approvals'], approvals, checkDecisions),
      signals: checker.signals(signals),
      expectedSteps: checker.steps(['expect', 'steps'], steps, checkExpectations),
    };
    if (expect.status === 'NOT_STARTED' && Object.keys(given.expect ?? {}).length > 1)
      checker.problems.push({ at: ['expect'], message: 'Nothing more can be expected of a run that is NOT_STARTED.' });
    if (written.findIndex((other) => other.name === name) < index)
      checker.problems.push({ at: ['name'], message: 'An earlier case has this name. Rename one.' });
    problems.push(...checker.problems.map(locate));
    return checked;
  });
  return { file, cases, problems };
}
