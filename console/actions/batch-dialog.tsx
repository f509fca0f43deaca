/** Previews a batch, and then runs it on no more executions than the preview showed. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ToolArguments, ToolReply } from 'steptrail/client';
import type { NextAction } from '../data/replies.js';
import { useQuery } from '../data/use-feed.js';
import { useSubmit } from '../data/use-submit.js';
import { useHost } from '../host.js';
import { Dialog } from '../ui/dialog.js';
import { Failure, Notices, Show } from '../ui/states.js';
import { counted } from '../ui/words.js';
import type { ActionDialogProps } from './actions.js';
import { HazardChoices } from './hazard-choices.js';
import { verbOf } from './labels.js';
import { LatestFileChoice } from './latest-file-choice.js';
import { Reason } from './reason.js';

type Batch = ToolReply<'workflow_batch'>;

/** Where a scan could not count a group, it offers only the preview, and its "no risk" is that of the preview. */
function withRiskOfActing(action: NextAction): NextAction {
  if (action.arguments.atMost !== undefined) return action;
  return action.arguments.action === 'retry'
    ? { ...action, risk: 'repeats_work', reason: 'Fix the cause first. Each then repeats its failed step.' }
    : { ...action, risk: 'loses_work', reason: 'Mend the cause first: this may use up a last attempt, or end a run.' };
}

function hazardsOf({ hazards }: Batch): { code: string; message: string }[] {
  return Object.entries(hazards).map(([code, count]) => ({
    code,
    message: `Unless you do, the batch skips ${counted(count, 'run')} with the hazard ${code}.`,
  }));
}

function Examples({ batch: { examples }, total }: { readonly batch: Batch; readonly total: number }): VNode {
  return (
    <ul class="examples">
      {examples.map(({ executionId, outcome, reason }) => (
        <li key={executionId}>
          <code>{executionId}</code>
          {outcome !== 'matched' && ` ${outcome}`}
          {reason !== null && `: ${reason}`}
        </li>
      ))}
      {total > examples.length && <li class="muted">and {(total - examples.length).toLocaleString('en')} more</li>}
    </ul>
  );
}

export function BatchDialog({ action, onDone, onClose }: ActionDialogProps): VNode {
  const { call } = useHost();
  const { isBusy, error, submit } = useSubmit();
  const [result, setResult] = useState<Batch>();
  const [usesLatestFile, setUsesLatestFile] = useState(false);
  const [accepted, setAccepted] = useState<string[]>([]);
  const args = { ...(action.arguments as ToolArguments<'workflow_batch'>), atMost: undefined };
  const preview = useQuery('preview', (ask) => ask('workflow_batch', args));
  const previewed = preview.data?.remaining ?? 0;
  const left = result?.remaining ?? previewed;
  const verb = verbOf(action);

  function run(): void {
    submit(async () => {
      const batch = await call('workflow_batch', {
        ...args,
        ...(usesLatestFile && { useLatestDefinition: true }),
        accept: accepted as ToolArguments<'workflow_batch'>['accept'],
        atMost: previewed,
      });
      // Those that were skipped or that failed are met again by the next call, so only those that are done add up.
      setResult({ ...batch, done: batch.done + (result?.done ?? 0) });
      onDone([]);
    });
  }

  return (
    <Dialog title={`${verb} as a batch`} onClose={onClose}>
      {result ? (
        <>
          <p role="status">
            <strong>
              {result.done} done, {result.skipped} skipped, {result.failed} failed, {result.remaining} remaining.
            </strong>
          </p>
          <Examples batch={result} total={result.done + result.skipped + result.failed} />
          <Notices notices={result.notices} />
        </>
      ) : (
        <Show loaded={preview}>
          {(batch) =>
            previewed === 0 ? (
              <Notices notices={batch.notices} />
            ) : (
              <>
                <p>
                  <strong>This would act on {counted(previewed, 'run')}.</strong> Nothing has changed yet.
                </p>
                <Examples batch={batch} total={previewed} />
                <Reason action={withRiskOfActing(action)} />
                <HazardChoices hazards={hazardsOf(batch)} accepted={accepted} onAccept={setAccepted} />
                {args.action === 'retry' && !args.useLatestDefinition && batch.examples[0] && (
                  <LatestFileChoice
                    executionId={batch.examples[0].executionId}
                    isChosen={usesLatestFile}
                    onChoose={setUsesLatestFile}
                  />
                )}
              </>
            )
          }
        </Show>
      )}
      <Failure error={error} />
      <div class="buttons end">
        <button onClick={onClose}>{result ? 'Close' : 'Go back'}</button>
        {left > 0 && (
          <button class="primary" disabled={isBusy} onClick={run}>
            {isBusy ? 'Working…' : `${verb}: ${counted(left, 'run')}`}
          </button>
        )}
      </div>
    </Dialog>
  );
}
