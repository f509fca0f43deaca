import { ownValue } from '../../../core/json.js';
import { joinPath } from '../../../core/label.js';
import type { StepDefinition } from '../../language/definition/schema.js';
import { visibleInside } from '../../language/definition/walk.js';
import type { ActiveNode } from '../environment.js';
import { settleAll } from '../settle.js';
import type { Container } from './form.js';
import { forget } from './sequence.js';

/** With no failed branch, it is the container's own check that failed, and that needs new outputs. */
function failedBranches({ node, env }: ActiveNode<'parallel'>): StepDefinition[] | undefined {
  const failed = node.parallel.filter(
    (branch) => !branch.continueOnError && ownValue(env.frame.results, branch.id)?.status === 'FAILED',
  );
  return failed.length > 0 ? failed : undefined;
}

export const parallel: Container<'parallel'> = {
  async run({ node, env, path }, runNode) {
    const ran = await settleAll(node.parallel.map((branch) => runNode(branch, { ...env, path })));
    return Object.fromEntries(node.parallel.map(({ id }, index) => [id, ran[index]?.output ?? null]));
  },
  repeats(active) {
    return failedBranches(active)?.map(({ id }) => joinPath(active.path, id));
  },
  reset(active) {
    const again = failedBranches(active) ?? active.node.parallel;
    forget(active, [...again, ...again.flatMap(visibleInside)]);
  },
};
