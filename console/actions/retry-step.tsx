/** The retry that fits a chosen step. Each is first tried as a dry run, so that none is offered which would be refused. */
import type { VNode } from 'preact';
import type { Client } from 'steptrail/client';
import { messageOf } from '../../core/json.js';
import { hasFailed } from '../../mcp-adapter/trail/step.js';
import type { Step } from '../data/replies.js';
import { useFeed } from '../data/use-feed.js';
import { isAnswerLost } from '../data/use-submit.js';
import { counted, inPageWords } from '../ui/words.js';
import type { Action } from './labels.js';
import { ActionButton } from './next-actions.js';
import type { ReworkPlan } from './plan.js';
import { take } from './take.js';

/** A delay, so that moving through the steps with the arrow keys does not fetch a plan for each. */
const SETTLE_MS = 250;

interface Props {
  readonly executionId: string;
  /** The run that the page shows. */
  readonly runId: string;
  readonly step: Step;
}

const isFailedItem = (step: Step): boolean => hasFailed(step) && step.path.includes('[') && !/\/undo\b/.test(step.path);

async function offerFor(
  call: Client['call'],
  { executionId, runId, step }: Props,
): Promise<Action | { refusal: string }> {
  const retry = (more: object, reason: string): Action => ({
    tool: 'workflow_execution_retry',
    arguments: { executionId, runId, ...more },
    risk: 'repeats_work',
    reason,
  });
  const planOf = (action: Action): Promise<ReworkPlan | { refusal: string }> =>
    take(call, action, { dryRun: true }).then(
      (plan) => plan as ReworkPlan,
      (error: unknown) => {
        if (isAnswerLost(error)) throw error;
        return { refusal: messageOf(error) };
      },
    );

  const isItem = isFailedItem(step);
  const alone = retry(
    { repeat: [step.path] },
    `“${step.stepName}” runs again for this item (${step.path}), as a new request. If an earlier attempt took effect after all, it is then done twice.`,
  );

  async function triesTheStep({ retried_steps: listed, retried_count: count }: ReworkPlan): Promise<boolean> {
    if (listed.some((each) => each.path === step.path && each.executionId === executionId)) return true;
    if (listed.length === count) return false;
    // The list is cut. If the step is among the rest, to name it adds nothing.
    const named = await planOf(alone);
    return !('refusal' in named) && named.retried_count === count;
  }

  // A call that timed out or was cut off may have had its effect, and only a plain retry sends it with the idempotency key that it had.
  if (step.status !== 'COMPLETED' && step.status !== 'SKIPPED') {
    const plain = retry({}, 'Fix the cause first.');
    const plan = await planOf(plain);
    if (!('refusal' in plan) && (await triesTheStep(plan))) {
      const others = plan.retried_count - 1;
      const more = others > 0 ? ` and ${counted(others, 'other step')}` : '';
      return { ...plain, label: `Retry this ${isItem ? 'item' : 'step'}${more}` };
    }
  }
  // Going back to a failed item would also repeat every item after it.
  if (isItem && !('refusal' in (await planOf(alone)))) return { ...alone, label: 'Retry this item' };
  const from = retry(
    { fromStep: step.ordinal },
    `“${step.stepName}” and the steps after it run again. An earlier step may have to as well, as listed here. Whatever any of them has done, even one that did not finish, may be done twice.`,
  );
  const plan = await planOf(from);
  return 'refusal' in plan ? plan : from;
}

export function RetryStep(props: Props): VNode | null {
  const key = `${props.runId} ${props.step.ordinal}`;
  const { data: offer } = useFeed<Awaited<ReturnType<typeof offerFor>>>(key, async ({ call, publish, rest }) => {
    await rest(SETTLE_MS);
    publish(await offerFor(call, props));
  });
  if (!offer) return null;
  if ('refusal' in offer) return <p class="muted">There is no retry from this step. {inPageWords(offer.refusal)}</p>;
  return (
    <div class="buttons">
      <ActionButton action={offer} />
    </div>
  );
}
