/** Previews a batch, runs it on no more executions than the preview showed, and follows those to their outcome. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ToolArguments } from 'steptrail/client';
import { messageOf } from '../../core/json.js';
import { useQuery } from '../data/use-feed.js';
import { isAnswerLost } from '../data/use-submit.js';
import { useHost } from '../host.js';
import { Dialog } from '../ui/dialog.js';
import { Note } from '../ui/note.js';
import { Loading } from '../ui/states.js';
import { counted, inPageWords } from '../ui/words.js';
import { useChoices, useDialogSubmit, type ActionDialogProps } from './action-dialog.js';
import { BatchOutcomes } from './batch-outcomes.js';
import { BatchPlan, countToAct, Examples, hazardsOf, type Batch } from './batch-plan.js';
import { HazardChoices } from './hazard-choices.js';
import { verbOf } from './labels.js';
import { LatestFileChoice, useFlowFile } from './latest-file-choice.js';
import { Refusal } from './refusal.js';

type BatchArguments = ToolArguments<'workflow_batch'>;

const POLL_MS = 3000;
/** These take a run out of its group. After any other it may still have the fault, and a second call would act on it again. */
const LEAVE_THE_GROUP: readonly BatchArguments['action'][] = ['retry', 'terminate'];

const idsOf = ({ executions = [] }: Batch): string[] => executions.map(({ executionId }) => executionId);

/** A run that a batch has acted on no longer has its group's fault. That shows only if every run could be examined. */
function actedOnSince(before: Batch, now: Batch | null | undefined): string[] | undefined {
  if (!now || now.remaining > now.matched) return undefined;
  const left = new Set(idsOf(now));
  return idsOf(before).filter((id) => !left.has(id));
}

function LostBatch({
  actedOn,
  total,
}: {
  readonly actedOn: readonly string[] | undefined;
  readonly total: number;
}): VNode {
  return (
    <Note tone="warn">
      No answer came, so the batch may have run, in whole or in part.{' '}
      {actedOn
        ? `So far ${actedOn.length} of its ${counted(total, 'run')} have been acted on. It is safe to continue: no run is acted on twice.`
        : 'How far it got is not known. Look at its runs before you act on them again.'}
    </Note>
  );
}

export function BatchDialog(props: ActionDialogProps): VNode {
  const { action, onDone, onClose } = props;
  const { call } = useHost();
  const { isBusy, error, submit, isOpen } = useDialogSubmit(props);
  const { usesLatestFile, accepted, setAccepted, chooseFile } = useChoices();
  const [sent, setSent] = useState<{ readonly last?: Batch; readonly doneIds: readonly string[] }>();
  const [sampleId, setSampleId] = useState<string>();

  const offered = action.arguments as BatchArguments;
  const args = { ...offered, ...(usesLatestFile && { useLatestDefinition: true }), atMost: undefined, listAll: true };
  const preview = useQuery(String(usesLatestFile), async (ask) => {
    const batch = await ask('workflow_batch', args);
    setSampleId((known) => known ?? batch.examples[0]?.executionId);
    return batch;
  });
  const file = useFlowFile(offered.action === 'retry' && !offered.useLatestDefinition ? sampleId : undefined);
  const plan = file === undefined ? undefined : preview.data;

  const isLost = isAnswerLost(error);
  const leavesGroup = LEAVE_THE_GROUP.includes(offered.action);
  const looksAgain = isLost && leavesGroup && offered.groupId !== undefined;
  const { data: sinceLost } = useQuery(
    String(looksAgain),
    (ask) => (looksAgain ? ask('workflow_batch', args) : Promise.resolve(null)),
    looksAgain ? POLL_MS : undefined,
  );
  const actedOn = plan && actedOnSince(plan, sinceLost);
  const doneIds = [...new Set([...(sent?.doneIds ?? []), ...(actedOn ?? [])])];
  const verb = verbOf(action);

  function countLeft(): number {
    if (isLost) return sinceLost ? countToAct(sinceLost, accepted) : 0;
    return sent?.last?.remaining ?? (plan ? countToAct(plan, accepted) : 0);
  }

  async function run(atMost: number): Promise<void> {
    // When a batch continues after a lost response, the runs that were found to be done must stay in the count.
    if (isLost) setSent({ doneIds });
    const executionIds = offered.executionIds && [...(sent?.last?.remainingIds ?? offered.executionIds)];
    const accept = accepted as BatchArguments['accept'];
    const last = await call('workflow_batch', { ...args, executionIds, accept, atMost });
    const done = last.executions?.flatMap(({ executionId, outcome }) => (outcome === 'done' ? executionId : [])) ?? [];
    setSent({ last, doneIds: [...doneIds, ...done] });
    const told = [
      `Sent: ${verb}, for ${counted(last.done, 'run')}.`,
      `${last.skipped + last.failed + last.remaining} were left as they are. Any that fails again shows on the overview.`,
    ];
    onDone(isOpen() ? [] : told);
  }

  const left = countLeft();
  const last = sent?.last;
  const followedIds = isLost && !leavesGroup && plan ? [...new Set([...doneIds, ...idsOf(plan)])] : doneIds;
  const isPlanShown = !sent && !isLost;
  const notDone = last?.examples.filter(({ outcome }) => outcome !== 'done') ?? [];
  return (
    <Dialog title={`${verb} as a batch`} onClose={isBusy ? undefined : onClose}>
      {isPlanShown && (
        <fieldset class="stack borderless" disabled={isBusy}>
          {typeof file === 'string' && <LatestFileChoice file={file} isChosen={usesLatestFile} onChoose={chooseFile} />}
          {!plan &&
            (preview.error === undefined ? (
              <Loading />
            ) : (
              <Note tone="bad">{inPageWords(messageOf(preview.error))}</Note>
            ))}
          {plan?.remaining === 0 && <Note tone="plain">{plan.notices.map(inPageWords).join(' ')}</Note>}
          {plan && plan.remaining > 0 && <BatchPlan action={action} batch={plan} accepted={accepted} />}
          {plan && <HazardChoices hazards={hazardsOf(plan)} accepted={accepted} onAccept={setAccepted} />}
        </fieldset>
      )}
      <div class="buttons confirm">
        <button disabled={isBusy} onClick={onClose}>
          {isPlanShown ? 'Go back' : 'Close'}
        </button>
        {plan && (left > 0 || isBusy) && (
          <button
            class="primary"
            disabled={isBusy}
            onClick={() => {
              submit(() => run(plan.remaining));
            }}
          >
            {isBusy ? 'Working…' : `${verb}: ${counted(left, 'run')}`}
          </button>
        )}
      </div>
      <Refusal error={error} />
      {isLost && plan && <LostBatch actedOn={actedOn} total={plan.remaining} />}
      {followedIds.length > 0 && <BatchOutcomes ids={followedIds} />}
      {last && (
        <Examples title="Runs that were left as they are" examples={notDone} total={last.skipped + last.failed} />
      )}
      {last && last.notices.length > 0 && <Note tone="plain">{last.notices.map(inPageWords).join(' ')}</Note>}
    </Dialog>
  );
}
