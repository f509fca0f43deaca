/**
 * Only for executions that releases up to e939c64 began. Their keys do not cover a call's input, but only what it takes
 * from an approval's fields. A call of theirs that is tried again must have the same key, or it would take effect twice.
 */
import { digestOf } from '../../core/digest.js';
import { ownValue } from '../../core/json.js';
import { memoized } from '../../core/memoized.js';
import { referencesOf } from '../language/definition/field-expressions.js';
import { templateFields } from '../language/definition/fields.js';
import type { Definition, DefinitionNode, StepBody } from '../language/definition/schema.js';
import { allNodes, fieldsOf, nodesIn } from '../language/definition/walk.js';
import type { Plan } from '../run-state.js';
import { valueAt, variablesOf, type ActiveNode, type Environment } from './environment.js';

/** For example `['steps', 'gate', 'output']`. */
type Reference = readonly string[];

interface Dependents {
  readonly stepIds: Set<string>;
  /** The item name of each `forEach` whose list depends on the values. */
  readonly itemNames: Set<string>;
  /** The approvals among `stepIds` where the values come from. */
  readonly approvalIds: ReadonlySet<string>;
}

/** Who decided, and their comment, are not part of the values. */
const VALUES_AT = ['output', 'values'];

/** Narrows a reference into an approval's result to the values. Returns none if it reads something else. */
function valuesPartsOf(keys: Reference): Reference[] {
  const readsValues = VALUES_AT.every((key, depth) => (keys[depth] ?? key) === key);
  return readsValues ? [[...VALUES_AT, ...keys.slice(VALUES_AT.length)]] : [];
}

/** The parts of a reference that may change with the values. */
function dependentPartsOf(reference: Reference, dependents: Dependents): Reference[] {
  const [name = '', id, ...keys] = reference;
  if (name !== 'steps' && name !== 'previous') return dependents.itemNames.has(name) ? [reference] : [];
  // `steps` with no literal key, as in `steps[name]`, may read any step.
  if (id === undefined) return [...dependents.stepIds].flatMap((each) => dependentPartsOf([name, each], dependents));
  if (dependents.approvalIds.has(id)) return valuesPartsOf(keys).map((part) => [name, id, ...part]);
  return dependents.stepIds.has(id) ? [reference] : [];
}

/** Undefined for a definition that asks for no values. */
const dependentsIn = memoized((definition: Definition, plan: Plan): Dependents | undefined => {
  const nodes = allNodes(definition);
  const isSource = (node: StepBody): boolean => asksForValues(plan, node);
  if (!nodes.some(isSource)) return undefined;
  const dependents: Dependents = {
    stepIds: new Set(),
    itemNames: new Set(),
    approvalIds: new Set(nodes.flatMap((node) => (node.approval && isSource(node) ? (node.id ?? []) : []))),
  };
  const { stepIds, itemNames } = dependents;
  const depends = (reference: Reference): boolean => dependentPartsOf(reference, dependents).length > 0;
  const isDependent = (node: DefinitionNode): boolean => isSource(node) || referencesOf(fieldsOf(node)).some(depends);

  // Through `previous`, a step can depend on a later one, so one sweep may not find all.
  let known: number;
  do {
    known = stepIds.size + itemNames.size;
    for (const node of nodes) {
      if (referencesOf(templateFields(node.forEach, [])).some(depends)) itemNames.add(node.as ?? 'item');
      if (node.id !== undefined && nodesIn(node).some(isDependent)) stepIds.add(node.id);
    }
  } while (stepIds.size + itemNames.size > known);
  return dependents;
});

function asksForValues(plan: Plan, { approval, workflow }: StepBody, seenFlows = new Set<string>()): boolean {
  if (workflow === undefined) return approval?.fields !== undefined;
  const child = seenFlows.has(workflow) ? undefined : ownValue(plan.flows, workflow);
  seenFlows.add(workflow);
  return child !== undefined && allNodes(child.definition).some((node) => asksForValues(plan, node, seenFlows));
}

/**
 * What to add to the key of a call whose input is `template`. It is empty if the call takes nothing from a decision.
 *
 * @param own What the step itself hands to the call: its `output` to a write, or a model's `args` to a tool.
 */
export function decidedSuffix({ node, env }: ActiveNode, template: unknown, own: Environment['locals'] = {}): string {
  const dependents = dependentsIn(env.run.definition, env.run.state.plan);
  if (!dependents) return '';
  const partsOf = (reference: Reference): Reference[] => {
    if (!Object.hasOwn(own, reference[0] ?? '')) return dependentPartsOf(reference, dependents);
    if (node.approval?.fields) return valuesPartsOf(reference);
    return dependents.stepIds.has(node.id) ? [reference] : [];
  };
  const variables = variablesOf(env, own);
  const parts = referencesOf(templateFields(template, [])).flatMap(partsOf);
  return parts.length > 0 ? `~${digestOf(parts.map((part) => valueAt(variables, part)))}` : '';
}

export function withoutDecidedSuffix(key: string): string {
  return key.replace(/~[\da-f]+$/, '');
}
