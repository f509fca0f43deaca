import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Client } from 'steptrail/client';
import { randomKey } from '#client/random-key';
import { messageOf } from '../../core/json.js';
import { asText, type Loose } from '../../core/loose.js';
import { useQuery } from '../data/use-feed.js';
import { fieldOf } from '../forms/fields.js';
import { FormView } from '../forms/form-view.js';
import { useForm } from '../forms/use-form.js';
import { useHost } from '../host.js';
import { Dialog } from '../ui/dialog.js';
import { Note } from '../ui/note.js';
import { Loading } from '../ui/states.js';
import { inPageWords } from '../ui/words.js';
import { useChoices, useDialogSubmit, type ActionDialogProps } from './action-dialog.js';
import { HazardChoices } from './hazard-choices.js';
import { labelOf, subjectOf, type Action } from './labels.js';
import { LatestFileChoice, useFlowFile } from './latest-file-choice.js';
import { LostAnswer, useFinding } from './lost-answer.js';
import { ReworkPlanView, StopPlanView, type ReworkPlan, type StopPlan } from './plan.js';
import { Reason } from './reason.js';
import { Refusal } from './refusal.js';
import { confirmationOf, take } from './take.js';

const SIGNAL_INPUT = fieldOf('input', { description: 'The signal’s input, if it takes one.' }, false);

/** Both are absent for an action that has no dry run. */
interface Plans {
  readonly rework?: ReworkPlan;
  readonly stop?: StopPlan;
}

async function readPlans(call: Client['call'], action: Action, choices: Loose): Promise<Plans> {
  const dryRun = (): Promise<Loose> => take(call, action, { ...choices, dryRun: true });
  if (action.tool === 'workflow_execution_stop') return { stop: (await dryRun()).plan as StopPlan };
  const hasRework = action.tool === 'workflow_execution_retry' || action.tool === 'workflow_execution_repair';
  return hasRework ? { rework: (await dryRun()) as ReworkPlan } : {};
}

/**
 * An offer's reason ends with a summary of its plan. The dialog shows the full plan instead, updated for the choices.
 */
function reasonWithoutPlan({ reason }: Action, plan: ReworkPlan | undefined): string {
  const repeats = [
    / It (?:tries step|repeats step|repeats no finished step)\b.*$/,
    / Only if a person agrees to that, .*$/,
  ];
  const hazards = plan?.hazards.map(({ message }) => message) ?? [];
  return [...repeats, ...hazards].reduce<string>((text, part) => text.replace(part, ''), reason);
}

function PlanView({ action, plans: { rework, stop } }: { readonly action: Action; readonly plans: Plans }): VNode {
  // The lists say all that a retry or a reset does.
  const hasOwnEffect = action.tool === 'workflow_execution_repair' && action.arguments.action !== 'reset';
  return (
    <>
      <Reason action={{ ...action, reason: reasonWithoutPlan(action, rework) }} />
      {rework && hasOwnEffect && <p>{inPageWords(rework.effect)}</p>}
      {rework && <ReworkPlanView plan={rework} />}
      {stop && <StopPlanView plan={stop} ownId={subjectOf(action)} />}
    </>
  );
}

/** Asks before an action that has a risk. There is no button to confirm with until the plan is on the screen. */
export function ConfirmDialog(props: ActionDialogProps): VNode {
  const { action, onDone, onClose } = props;
  const { call } = useHost();
  const { isBusy, error, submit } = useDialogSubmit(props);
  const signalForm = useForm(SIGNAL_INPUT);
  const [idempotencyKey] = useState(randomKey);
  const { usesLatestFile, accepted, setAccepted, chooseFile } = useChoices();
  const mayUseLatestFile = action.tool === 'workflow_execution_retry' && !action.arguments.useLatestDefinition;
  const file = useFlowFile(mayUseLatestFile ? asText(action.arguments.executionId) : undefined);
  const choices = usesLatestFile ? { useLatestDefinition: true } : {};
  const planned = useQuery(JSON.stringify(choices), (ask) => readPlans(ask, action, choices));
  const finding = useFinding(action, error, () => {
    onDone([]);
  });

  const label = labelOf(action);
  const isSignal = action.tool === 'workflow_interact';
  const plans = file === undefined ? undefined : planned.data;
  const hazards = plans?.rework?.hazards ?? [];
  const hasNothingToDo = plans?.stop?.isCancelRequested === true && action.arguments.mode !== 'terminate';
  const mayConfirm = plans !== undefined && !hasNothingToDo && !finding?.hasHappened;

  function confirm(): void {
    const input = signalForm.check();
    if (!input) return;
    submit(async () => {
      const reply = await take(call, action, {
        ...(isSignal && { inputJson: input.json, idempotencyKey }),
        ...choices,
        ...(accepted.length > 0 && { accept: accepted }),
      });
      onDone(confirmationOf(action, reply));
      onClose();
    });
  }

  return (
    <Dialog title={`${label}?`} onClose={isBusy ? undefined : onClose}>
      <code>{subjectOf(action)}</code>
      {typeof file === 'string' && <LatestFileChoice file={file} isChosen={usesLatestFile} onChoose={chooseFile} />}
      {plans && <PlanView action={action} plans={plans} />}
      {!plans && planned.error === undefined && <Loading />}
      {!plans && planned.error !== undefined && <Note tone="bad">{inPageWords(messageOf(planned.error))}</Note>}
      <HazardChoices hazards={hazards} accepted={accepted} onAccept={setAccepted} />
      {isSignal && <FormView form={signalForm} />}
      <div class="buttons confirm">
        <button disabled={isBusy} onClick={onClose}>
          {error === undefined ? 'Go back' : 'Close'}
        </button>
        {mayConfirm && (
          <button
            class={action.risk === 'loses_work' ? 'danger' : 'primary'}
            disabled={isBusy || hazards.some(({ code }) => !accepted.includes(code))}
            onClick={confirm}
          >
            {label}
          </button>
        )}
      </div>
      <Refusal error={error} />
      <LostAnswer error={error} finding={finding} />
    </Dialog>
  );
}
