import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { CallError } from 'steptrail/client';
import { randomKey } from '#client/random-key';
import { isList, isRecord } from '../../core/json.js';
import { asRecord } from '../../core/loose.js';
import { runPage } from '../../core/web-url.js';
import { Refusal } from '../actions/refusal.js';
import type { Flow } from '../data/replies.js';
import { useQuery } from '../data/use-feed.js';
import { isAnswerLost, useSubmit } from '../data/use-submit.js';
import { useHost } from '../host.js';
import { navigate } from '../shell/router.js';
import { Link } from '../ui/link.js';
import { Note } from '../ui/note.js';
import { fieldOf, formOf } from './fields.js';
import { FormView } from './form-view.js';
import { useForm } from './use-form.js';

/** For a flow whose schema does not name its inputs. */
const WHOLE_INPUT = fieldOf('input', {}, false);
const POLL_MS = 2000;

const hasCode = (error: unknown, code: string): boolean => error instanceof CallError && error.code === code;

/**
 * The id of a start whose answer was lost. Each later Start uses it too, whatever the form then holds, so there is at
 * most one run. The tab keeps it through a reload.
 */
function useUnansweredStart(flowName: string): [string | undefined, (executionId: string | undefined) => void] {
  const storageKey = `unanswered start of ${flowName}`;
  const [executionId, setExecutionId] = useState(() => sessionStorage.getItem(storageKey) ?? undefined);
  function remember(id: string | undefined): void {
    if (id === undefined) sessionStorage.removeItem(storageKey);
    else sessionStorage.setItem(storageKey, id);
    setExecutionId(id);
  }
  return [executionId, remember];
}

interface UnansweredProps {
  readonly executionId: string;
  /** A later Start was refused because of it. A debounced start may have joined a run of another id. */
  readonly hasArrived: boolean;
  readonly onForget: () => void;
}

function UnansweredStart({ executionId, hasArrived, onForget }: UnansweredProps): VNode {
  const { data, error } = useQuery(executionId, (call) => call('workflow_status', { executionId }), POLL_MS);
  if (!data && !hasArrived)
    return (
      <Note tone="warn">
        No answer came, so the run may have started.{' '}
        {hasCode(error, 'NOT_FOUND') ? 'So far there is no sign of it.' : 'Finding out…'} It is safe to press Start
        again: there will be one run at most.
      </Note>
    );
  return (
    <>
      <Note tone="good">
        No answer came, but the run did start, with the values as they were then. Start makes no second run.{' '}
        {data && <Link to={runPage(executionId)}>Open {executionId}</Link>}
      </Note>
      <div class="buttons">
        <button type="button" onClick={onForget}>
          Allow a second run
        </button>
      </div>
    </>
  );
}

export function StartForm({ flow }: { readonly flow: Flow }): VNode {
  const { call } = useHost();
  const { isBusy, error, submit } = useSubmit();
  const [unanswered, setUnanswered] = useUnansweredStart(flow.name);
  const { properties, required } = asRecord(flow.inputSchema);
  const form = useForm(isRecord(properties) ? formOf(properties, isList(required) ? required : []) : WHOLE_INPUT);

  async function start(inputJson: string | undefined): Promise<void> {
    // With an id of its own choosing, the page can look for the run without starting one.
    const executionId = unanswered ?? `${flow.name}-${randomKey().replaceAll('-', '').slice(0, 12)}`;
    setUnanswered(executionId);
    try {
      const started = await call('workflow_execute', { workflowIdentifier: flow.name, inputJson, executionId });
      setUnanswered(undefined);
      navigate(runPage(started.execution_id));
    } catch (failure) {
      if (!isAnswerLost(failure)) setUnanswered(unanswered);
      if (unanswered !== undefined && hasCode(failure, 'ALREADY_STARTED'))
        throw new Error('Nothing was started with these values, since the earlier run exists.', { cause: failure });
      form.showRefusal(failure);
    }
  }

  return (
    <div class="card padded">
      <FormView form={form}>
        {isRecord(properties) && Object.keys(properties).length === 0 && <p class="muted">This flow takes no input.</p>}
        <div class="buttons">
          <button
            type="button"
            class="primary"
            disabled={isBusy}
            onClick={() => {
              const values = form.check();
              if (values) submit(() => start(values.json));
            }}
          >
            Start
          </button>
        </div>
        <Refusal error={error} />
        {unanswered !== undefined && !isBusy && (
          <UnansweredStart
            executionId={unanswered}
            hasArrived={error instanceof Error && hasCode(error.cause, 'ALREADY_STARTED')}
            onForget={() => {
              setUnanswered(undefined);
            }}
          />
        )}
      </FormView>
    </div>
  );
}
