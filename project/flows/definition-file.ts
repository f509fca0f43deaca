import type { ValuePath } from '../../core/action-call.js';
import { canonicalJson } from '../../core/json.js';
import { ON_FAILURE } from '../../core/label.js';
import type { ProjectNames } from '../../workflows/language/definition/check-step.js';
import { checkDefinition, MAX_PROBLEMS } from '../../workflows/language/definition/check.js';
import { expressionsOf } from '../../workflows/language/definition/field-expressions.js';
import { templateFields, type Field } from '../../workflows/language/definition/fields.js';
import type { Problem } from '../../workflows/language/definition/problems.js';
import type {
  Definition,
  DefinitionNode,
  StepBody,
  StepDefinition,
} from '../../workflows/language/definition/schema.js';
import type { Triggers } from '../../workflows/language/definition/triggers/index.js';
import { approvalsOf, fieldsOf } from '../../workflows/language/definition/walk.js';
import { sha256 } from '../../platform/hash.js';
import { keepTextAsWritten, respelledLiterals } from '../yaml/literals.js';
import { atStart, type FileProblem, type ParsedYaml } from '../yaml/index.js';

export interface ValidDefinition {
  /** As runs carry it, and so without `on`. */
  readonly definition: Definition;
  readonly on?: Triggers;
  /** Of the content alone, so layout, comments and line endings do not change it. */
  readonly hash: string;
  readonly children: readonly { readonly name: string; readonly locate: (message: string) => FileProblem }[];
  /** Whether a run may come to wait for a person's approval, itself or through a child. */
  readonly mayAsk: boolean;
  readonly warnings: readonly FileProblem[];
  /** Finds the line of a problem that is found only by comparing flows. */
  readonly locate: (problem: Problem) => FileProblem;
  readonly problems?: undefined;
}

function* nodesAt(node: DefinitionNode, at: ValuePath): Generator<[StepBody, ValuePath]> {
  yield [node, at];
  for (const key of ['steps', 'parallel'] as const) yield* listAt(node[key], [...at, key]);
  for (const key of ['recover', 'undo'] as const) if (node[key]) yield* nodesAt(node[key], [...at, key]);
}

function* listAt(steps: readonly StepDefinition[] | undefined, at: ValuePath): Generator<[StepBody, ValuePath]> {
  for (const [index, step] of (steps ?? []).entries()) yield* nodesAt(step, [...at, index]);
}

/** The keys of a step whose values later expressions read, as numbers or as text. */
function storedKeys(node: StepBody): string[] {
  return node.workflow === undefined ? ['set', 'forEach'] : ['with'];
}

/** Checks a parsed file, and notes the line of each expression for the errors of its runs. */
export function readDefinition(
  yaml: ParsedYaml,
  known: ProjectNames,
): ValidDefinition | { readonly problems: readonly FileProblem[] } {
  if (yaml.problems) return { problems: yaml.problems.slice(0, MAX_PROBLEMS) };
  if (yaml.value === null) return { problems: [atStart('The file is empty. A definition needs `name` and `steps`.')] };
  const { definition: written, problems } = checkDefinition(yaml.value, known);
  if (!written || problems.length > 0) {
    return {
      problems: problems
        .slice(0, MAX_PROBLEMS)
        .map(yaml.locate)
        .sort((a, b) => a.line - b.line || a.column - b.column),
    };
  }

  const { on, ...definition } = written;
  const nodes = [...listAt(definition.steps, ['steps']), ...listAt(definition.onFailure, [ON_FAILURE])];
  for (const [node, at] of nodes) keepTextAsWritten(node, at, yaml);
  const readByExpressions = [
    ...Object.keys(definition.inputs ?? {}).map((name) => ['inputs', name, 'default']),
    ...(on?.schedule ?? []).map((_, index) => ['on', 'schedule', index, 'input']),
    ...nodes.flatMap(([node, at]) => storedKeys(node).map((key) => [...at, key])),
  ];
  const warnings = readByExpressions.flatMap((at) => respelledLiterals(yaml, at)).slice(0, MAX_PROBLEMS);

  const hash = sha256(canonicalJson(definition));
  const addLines = (node: Pick<StepBody, 'lines'>, at: ValuePath, fields: readonly Field[]): void => {
    const lines = fields.flatMap((field) =>
      expressionsOf(field).map(
        (text) => [text, yaml.locate({ at: [...at, ...field.at], text, message: '' }).line] as const,
      ),
    );
    // Reversed, so that an expression that appears twice gets its first line.
    if (lines.length > 0) node.lines = Object.fromEntries(lines.reverse());
  };
  for (const [node, at] of nodes) addLines(node, at, fieldsOf(node));
  addLines(definition, [], templateFields(definition.output, ['output']));

  const childAt = ({ workflow: name }: { workflow?: string }, at: ValuePath): ValidDefinition['children'] =>
    name === undefined ? [] : [{ name, locate: (message) => yaml.locate({ at: [...at, 'workflow'], message }) }];
  const children = nodes.flatMap(([node, at]) => [
    ...childAt(node, at),
    ...(node.agent?.tools ?? []).flatMap((tool, index) => childAt(tool, [...at, 'agent', 'tools', index])),
  ]);
  const mayAsk = children.length > 0 || nodes.some(([node]) => approvalsOf(node).length > 0);
  return { definition, on, hash, children, mayAsk, warnings, locate: yaml.locate };
}
