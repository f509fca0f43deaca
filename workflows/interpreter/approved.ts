/**
 * What an approval approves: its question, and each value from before it that it or a later step reads.
 * A resumed run keeps an approval only while all of that is as it was.
 */
import { digestOf } from '../../core/digest.js';
import type { ApprovalDigests } from '../../core/label.js';
import { memoized } from '../../core/memoized.js';
import { referencesOf } from '../language/definition/field-expressions.js';
import { templateFields, type Field } from '../language/definition/fields.js';
import { nodeAt, nodesAlong } from '../language/definition/paths.js';
import { mayAskForApproval } from '../language/definition/reach.js';
import type { Definition, DefinitionNode, StepBody } from '../language/definition/schema.js';
import { fieldsOf, innerSteps, visibleInside } from '../language/definition/walk.js';
import { valueAt, variablesOf, type ActiveNode } from './environment.js';

/** A node and all that it holds, except undos, which reverse work and need no approval. */
function forwardNodesIn(node: StepBody): StepBody[] {
  return [node, ...[...innerSteps(node), ...(node.recover ? [node.recover] : [])].flatMap(forwardNodesIn)];
}

const allFieldsIn = (node: StepBody): Field[] => forwardNodesIn(node).flatMap(fieldsOf);

/** What a container evaluates once its steps have run. */
function closingFieldsOf({ loop, verify, write, recover }: StepBody): Field[] {
  return [...fieldsOf({ loop, verify, write }), ...(recover ? allFieldsIn(recover) : [])];
}

/** The ids that have ended before the last of `nodes` begins, and the fields that are evaluated from then on. */
function surroundingsOf(
  definition: Definition,
  nodes: readonly DefinitionNode[],
): { before: string[]; after: Field[] } {
  const before: DefinitionNode[] = [];
  const after = nodes.slice(-1).map(allFieldsIn);
  for (const [depth, node] of nodes.entries()) {
    const holder = nodes[depth - 1];
    const siblings = holder ? innerSteps(holder) : definition.steps;
    const position = siblings.findIndex((sibling) => sibling === node);
    if (holder) after.push(closingFieldsOf(holder));
    if (holder && node === holder.recover) {
      before.push(...visibleInside(holder));
    } else if (!holder?.parallel) {
      before.push(...siblings.slice(0, position).flatMap((sibling) => [sibling, ...visibleInside(sibling)]));
      after.push(...siblings.slice(holder?.loop ? 0 : position + 1).map(allFieldsIn));
    }
  }
  return { before: before.flatMap(({ id }) => id ?? []), after: after.flat() };
}

/** The references that an approval covers, as `['steps', 'quote', 'output', 'price']`, in a fixed order. */
function coveredReferences(own: DefinitionNode, { env, path }: ActiveNode): string[][] {
  const { definition, memo } = env.run;
  const nodes = nodesAlong(definition, path) ?? [own];
  const { before, after } = surroundingsOf(definition, nodes);
  const itemNames = nodes.flatMap(({ forEach, as = 'item' }) => (forEach === undefined ? [] : [as, 'index']));
  const covered = ([name = '', ...keys]: readonly string[]): string[][] => {
    const [id] = keys;
    // `steps` with no literal key, as in `steps[name]`, may read any step.
    if (name === 'steps' && id === undefined) return before.map((earlier) => [name, earlier]);
    const ofEarlierStep = id !== undefined && before.includes(id) ? [['steps', ...keys]] : [];
    if (name === 'steps') return ofEarlierStep;
    // What the next pass reads as `previous.quote` is `steps.quote` in this one.
    if (name === 'previous') return [[name, ...keys], ...ofEarlierStep];
    return name === 'inputs' || itemNames.includes(name) ? [[name, ...keys]] : [];
  };
  // A child's output is read by its parent's later steps.
  const output = memo.covers ? templateFields(definition.output, []) : [];
  const texts = referencesOf([...after, ...output])
    .flatMap(covered)
    .map((reference) => JSON.stringify(reference));
  return [...new Set(texts)].sort().map((text) => JSON.parse(text) as string[]);
}

// Each item of a forEach covers the same references, and often the same large values.
const referencesCoveredBy = memoized(coveredReferences);
const digestOfObject = memoized((value: object) => digestOf(value));
const cachedDigestOf = (value: unknown): string =>
  typeof value === 'object' && value !== null ? digestOfObject(value) : digestOf(value);

/** What an approval in this step would cover now. Undefined for a step that asks for none, or that no retry keeps. */
export function coveredBy(active: ActiveNode): ApprovalDigests | undefined {
  const { node, env, path } = active;
  const { definition, state, memo } = env.run;
  const own = env.mode.kind !== 'nested' && mayAskForApproval(state.plan, node) && nodeAt(definition, path);
  if (!own) return undefined;
  const references = referencesCoveredBy(own, active);
  const variables = variablesOf(env);
  const values = references.map((reference) => valueAt(variables, reference));
  return {
    references: digestOf([references, memo.covers?.references]),
    values: digestOf([values.map(cachedDigestOf), memo.covers?.values]),
  };
}
