/** What a batch would do, from its preview. */
import type { VNode } from 'preact';
import type { ToolReply } from 'steptrail/client';
import { ownValue } from '../../core/json.js';
import { counted, HAZARD_WORDS, inPageWords, sentenceCase } from '../ui/words.js';
import type { Action } from './labels.js';
import { PlanPart } from './plan-part.js';
import { Reason } from './reason.js';

export type Batch = ToolReply<'workflow_batch'>;

/** Where a scan could not count a group, it offers only the preview, and its "no risk" is that of the preview. */
function withRiskOfActing(action: Action): Action {
  if (action.arguments.atMost !== undefined) return action;
  return action.arguments.action === 'retry'
    ? { ...action, risk: 'repeats_work', reason: 'Fix the cause first. Each then repeats its failed step.' }
    : { ...action, risk: 'loses_work', reason: 'Fix the cause first: this may use up a last attempt, or end a run.' };
}

export function hazardsOf({ hazards }: Batch): { code: string; message: string }[] {
  return Object.entries(hazards).map(([code, count]) => ({
    code,
    message: `In ${counted(count, 'run')} it would ${ownValue(HAZARD_WORDS, code) ?? sentenceCase(code)}. Unless you accept that, the batch skips ${count === 1 ? 'it' : 'them'}.`,
  }));
}

/** How many runs the batch would act on, and not skip. */
export function countToAct({ remaining, executions = [] }: Batch, accepted: readonly string[]): number {
  const skipped = executions.filter(
    ({ isRefused, hazards }) => isRefused || hazards.some((code) => !accepted.includes(code)),
  );
  return remaining - skipped.length;
}

interface StepsProps {
  readonly title: string;
  readonly steps: Batch['repeatedSteps'];
  readonly isWarning?: boolean;
}

function Steps({ title, steps, isWarning }: StepsProps): VNode {
  return (
    <PlanPart title={title} isWarning={isWarning}>
      {steps.map(({ stepName, executions }) => (
        <li key={stepName}>
          {stepName} <span class="muted">in {counted(executions, 'run')}</span>
        </li>
      ))}
    </PlanPart>
  );
}

interface ExamplesProps {
  readonly title: string;
  readonly examples: Batch['examples'];
  readonly total: number;
}

export function Examples({ title, examples, total }: ExamplesProps): VNode {
  return (
    <PlanPart title={title} total={total}>
      {examples.map(({ executionId, reason }) => (
        <li key={executionId}>
          <code>{executionId}</code> {reason !== null && inPageWords(reason)}
        </li>
      ))}
    </PlanPart>
  );
}

interface Props {
  readonly action: Action;
  readonly batch: Batch;
  readonly accepted: readonly string[];
}

export function BatchPlan({ action, batch, accepted }: Props): VNode {
  const count = countToAct(batch, accepted);
  const of = count < batch.remaining ? ` of ${batch.remaining.toLocaleString('en')}` : '';
  // A preview's first notice tells an agent how to continue, so it is left out.
  const details = batch.notices.filter((notice) => !notice.startsWith('This is a preview'));
  return (
    <>
      <p>
        <strong>
          This would act on {counted(count, 'run')}
          {of}.
        </strong>
      </p>
      <Reason action={withRiskOfActing(action)} />
      <Examples title="Runs that have this fault" examples={batch.examples} total={batch.remaining} />
      <Steps title="Finished steps that run again" steps={batch.repeatedSteps} isWarning />
      <Steps title="Unfinished steps that are tried again" steps={batch.retriedSteps} />
      {details.map((notice) => (
        <p key={notice} class="muted">
          {inPageWords(notice)}
        </p>
      ))}
    </>
  );
}
