import type { Definition, DefinitionNode } from './schema.js';
import { innerSteps } from './walk.js';

/** The nodes that a path passes through, from the top level down. Undefined when the definition has no such path. */
export function nodesAlong(definition: Definition, path: string): DefinitionNode[] | undefined {
  const nodes: DefinitionNode[] = [];
  for (const part of path.split('/')) {
    const id = part.replace(/\[\d+\]$/, '');
    const holder = nodes.at(-1);
    const handler = id === 'recover' || id === 'undo' ? holder?.[id] : undefined;
    const node = handler ?? (holder ? innerSteps(holder) : definition.steps).find((child) => child.id === id);
    if (!node) return undefined;
    nodes.push(node);
  }
  return nodes;
}

export function nodeAt(definition: Definition, path: string): DefinitionNode | undefined {
  return nodesAlong(definition, path)?.at(-1);
}
