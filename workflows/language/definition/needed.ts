import { referencesOf } from './field-expressions.js';
import { templateFields } from './fields.js';
import type { Definition, DefinitionNode } from './schema.js';
import { fieldsOf, innerSteps, nodesIn, visibleInside } from './walk.js';

type IdTest = (id: string) => boolean;

/** @param mayRepeat Set inside a loop or a retried container, where a finished step may run again. */
function nodesStillToRun(node: DefinitionNode, isFinished: IdTest, mayRepeat = false): DefinitionNode[] {
  if (!mayRepeat && node.id !== undefined && isFinished(node.id)) return [];
  const handlers = [node.recover, node.undo].flatMap((handler) => (handler ? nodesIn(handler) : []));
  const innerMayRepeat = mayRepeat || node.loop !== undefined || node.retry !== undefined;
  const inner = innerSteps(node).flatMap((child) => nodesStillToRun(child, isFinished, innerMayRepeat));
  return [node, ...handlers, ...inner];
}

/**
 * The ids whose output may still be read, given the top-level frame's finished nodes.
 * It errs on the side of keeping: `steps[name]` keeps everything.
 */
export function neededOutputs(definition: Definition, isFinished: IdTest): IdTest {
  const topLevel = [...definition.steps, ...(definition.onFailure ?? [])];
  const nodes = topLevel.flatMap((step) => nodesStillToRun(step, isFinished));
  const references = referencesOf([...nodes.flatMap(fieldsOf), ...templateFields(definition.output, [])]);

  const needed = new Set<string | undefined>();
  for (const [name, id, key = 'output'] of references) {
    if (name === 'steps' && id === undefined) return () => true;
    if (name === 'steps' && key === 'output') needed.add(id);
  }
  const readsPrevious = references.some(([name]) => name === 'previous');
  // A container's output is built from its steps' outputs. Outer nodes come first, so a need propagates all the way
  // down.
  for (const node of nodes) {
    const readsOwnOutput = node.undo ?? node.verify ?? node.write;
    if (readsOwnOutput) needed.add(node.id);
    const isOutputNeeded = node.id === undefined || needed.has(node.id);
    if (isOutputNeeded) for (const { id } of innerSteps(node)) needed.add(id);
    if (node.loop && readsPrevious) for (const { id } of visibleInside(node)) needed.add(id);
  }
  return (id) => needed.has(id);
}
