/** What the definitions that a YAML run carries say of the whole execution. */
import { allNodes } from '../../workflows/language/definition/walk.js';
import type { Plan } from '../../workflows/run-state.js';

/** The TypeScript flows that a YAML run can start. A plan holds all the others. */
export function codeChildrenOf({ flows }: Plan): string[] {
  const names = Object.values(flows).flatMap(({ definition }) =>
    allNodes(definition).flatMap(({ workflow }) => workflow ?? []),
  );
  return [...new Set(names)].filter((name) => !Object.hasOwn(flows, name));
}

export function hasApproval({ flows }: Plan): boolean {
  return Object.values(flows).some(({ definition }) =>
    allNodes(definition).some(({ approval }) => approval !== undefined),
  );
}
