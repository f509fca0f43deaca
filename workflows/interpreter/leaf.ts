import type { LeafForm } from '../language/definition/walk.js';
import { runStep, type StepSpec } from '../recorder/lifecycle.js';
import { ACTION_ATTEMPTS, retryPolicy } from '../recorder/retry.js';
import type { SubstepRole } from '../recorder/step-trail.js';
import { newFrame } from '../run-state.js';
import { coveredBy } from './approved.js';
import { enter, type ActiveNode } from './environment.js';
import type { RunNode } from './forms/form.js';
import { leafOf } from './forms/index.js';
import { hostTrailOf, identityOf } from './own-step.js';
import { recoveryDigest, toolInputsDigest } from './sent.js';
import { retryPolicyOf } from './step-retry.js';
import { checksOf, timeoutOf, writesOf } from './substeps.js';
import { markCallSucceeded } from './undo.js';

/** What a later retry, or a diagnosis, needs to know of a step's call. */
function marksOf(active: ActiveNode): Partial<SubstepRole> {
  const { undo, readOnly } = active.node;
  const covers = coveredBy(active);
  return {
    covers,
    hasUndo: undo && true,
    isReadOnly: readOnly === true || undefined,
    recovery: recoveryDigest(active),
    toolInputs: toolInputsDigest(active),
  };
}

/** Runs a node that is a main step. */
export function runLeaf(active: ActiveNode<LeafForm>, runNode: RunNode): Promise<unknown> {
  const { form, node, env, path, open } = active;
  const { recover } = node;
  // An agent applies `retry`, `timeout` and `verify` to its turns, inside one attempt.
  const isAgent = form === 'agent';
  const spec: StepSpec = {
    identity: identityOf(active),
    retry: isAgent
      ? retryPolicy(undefined, 1)
      : retryPolicyOf(active, form === 'uses' || node.detach ? ACTION_ATTEMPTS : 1),
    writeRetry: retryPolicyOf(active, ACTION_ATTEMPTS),
    timeoutMs: isAgent || form === 'uses' ? undefined : () => timeoutOf(active),
    call: async (trail, role) => leafOf(active)(active, trail, { ...role, ...marksOf(active) }),
    onCalled: (output) => {
      markCallSucceeded(active, output);
    },
    composite: isAgent,
    verify: isAgent ? [] : checksOf(active),
    write: writesOf(active),
    recover:
      recover &&
      ((trail, error) =>
        runNode(
          { ...recover, id: 'recover' },
          { ...enter(env, path, newFrame(), { error }), mode: { kind: 'nested', host: trail } },
        )),
    host: hostTrailOf(active),
    pause: env.mode.kind === 'main' ? env.run.gate.pause : undefined,
  };
  const isCall = isAgent || form === 'uses' || form === 'workflow';
  return env.run.gate.hold(() => runStep(env.run.journal, spec, open), isCall);
}
