/** A container's `verify` and `write`, which show as one main step at its path. */
import { runStep, type SubstepSpec } from '../recorder/lifecycle.js';
import { ACTION_ATTEMPTS, retryPolicy } from '../recorder/retry.js';
import type { Sent } from '../resume-format.js';
import type { ActiveNode } from './environment.js';
import { finishedAt, forgetFinished, hadCompleted, sentAt } from './finished.js';
import { hostTrailOf, identityOf } from './own-step.js';
import { failAsBefore } from './reopen.js';
import { assertMayRunAgain, hasDigests } from './reuse.js';
import { containerDigestsNow, seenDigests } from './sent.js';
import { Reopened } from './settle.js';
import { retryPolicyOf } from './step-retry.js';
import { checksOf, writesOf } from './substeps.js';

function hasChanged(active: ActiveNode, output: unknown, sent: Sent): boolean {
  const digest = sent.slice(1);
  return digest !== '' && !containerDigestsNow(active, output, hadCompleted(sent)).includes(digest);
}

/** History holds no container's output, so each label has a digest of what its substep saw. */
const marked = (substeps: SubstepSpec[], saw: string | undefined): SubstepSpec[] =>
  substeps.map((substep) => ({
    ...substep,
    run: (trail, role, output) => substep.run(trail, { ...role, saw }, output),
  }));

export async function checkOutput(active: ActiveNode, output: unknown): Promise<void> {
  const { node, env, path } = active;
  const { resume } = env.run.state;
  const hasChecks = node.verify !== undefined || node.write !== undefined;
  const [earlier, sent] = [finishedAt(resume, path), sentAt(resume, path)];
  const isChanged = hasChecks && sent !== undefined && hasChanged(active, output, sent);
  if (env.mode.kind === 'restoring') {
    if (isChanged) throw new Reopened();
    if (hasDigests(active)) forgetFinished(resume, path);
    if (hasChecks && sent && !hadCompleted(sent)) throw failAsBefore(active);
    return;
  }
  if (!hasChecks) return;
  const hadPassed = earlier?.result.status === 'COMPLETED';
  if (isChanged) await assertMayRunAgain(active, sent);
  if (hadPassed || sent) forgetFinished(resume, path);
  if (hadPassed && !isChanged) return;
  const saw = seenDigests(active, output);
  await runStep(env.run.journal, {
    identity: identityOf(active),
    retry: retryPolicy(undefined, 1),
    writeRetry: retryPolicyOf(active, ACTION_ATTEMPTS),
    call: () => Promise.resolve(output),
    verify: marked(checksOf(active), saw.byChecks),
    write: marked(writesOf(active), saw.byAll),
    host: hostTrailOf(active),
  });
}
