import { ownValue } from '../../core/json.js';
import { memoized } from '../../core/memoized.js';
import { childFlowsOf } from '../language/definition/agent-tool.js';
import { referencesOf } from '../language/definition/field-expressions.js';
import { templateFields } from '../language/definition/fields.js';
import type { Definition } from '../language/definition/schema.js';
import { allNodes, fieldsOf } from '../language/definition/walk.js';
import type { Plan, PlannedFlow } from '../run-state.js';

function reachableFlows({ flows }: Plan, name: string): Map<string, PlannedFlow> {
  const found = new Map<string, PlannedFlow>();
  const names = new Set([name]);
  for (const next of names) {
    const flow = ownValue(flows, next);
    if (!flow) continue;
    found.set(next, flow);
    for (const child of allNodes(flow.definition).flatMap(childFlowsOf)) names.add(child);
  }
  return found;
}

function referencesIn(definition: Definition): string[][] {
  const ofTheFlow = templateFields([definition.output, definition.labels, definition.concurrency?.key], []);
  return referencesOf([...allNodes(definition).flatMap(fieldsOf), ...ofTheFlow]);
}

function varsReadBy(flows: readonly PlannedFlow[], { vars, notify }: Plan): Plan['vars'] {
  if (Object.keys(vars).length === 0) return vars;
  const ofFlows = flows.flatMap(({ definition }) => referencesIn(definition));
  const references = [...ofFlows, ...referencesOf(templateFields(notify?.with, []))];
  const read = new Set(references.filter(([name]) => name === 'vars').map(([, key]) => key));
  // `vars` with no literal key, as in `vars[name]`, may read any var.
  return read.has(undefined) ? vars : Object.fromEntries(Object.entries(vars).filter(([key]) => read.has(key)));
}

const partsOf = memoized<Plan, [], Map<string, Plan>>(() => new Map());

/** The part of a plan that one of its flows can use: the flows that it can reach, and the vars that they read. */
export function planFor(plan: Plan, name: string): Plan {
  const known = partsOf(plan).get(name);
  if (known) return known;
  const flows = reachableFlows(plan, name);
  const part = { ...plan, flows: Object.fromEntries(flows), vars: varsReadBy([...flows.values()], plan) };
  partsOf(plan).set(name, part);
  return part;
}

/** Whether a flow of a plan reads `execution.startedAt`. */
export const readsStartTime = memoized(({ flows }: Plan) =>
  Object.values(flows)
    .flatMap(({ definition }) => referencesIn(definition))
    .some(([name, key = 'startedAt']) => name === 'execution' && key === 'startedAt'),
);
