/** The waterfall, beside the panel of the step that is selected. */
import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { RunData } from '#client/run-data';
import type { RunRef } from '../data/replies.js';
import type { Loaded } from '../data/use-feed.js';
import { useHost } from '../host.js';
import { Icon } from '../ui/icon.js';
import { Empty, Failure } from '../ui/states.js';
import { ChildFeed } from './child-feed.js';
import { useChosenStep } from './chosen-step.js';
import { rowsOf, stepKey, type Trail, type WorkRow } from './rows.js';
import { RunPanel } from './run-panel.js';
import { isFailure, NO_FILTER, StepToolbar, useFilteredSteps } from './step-filter.js';
import { StepPanel } from './step-panel.js';
import { treeOf } from './tree.js';
import { Waterfall } from './waterfall.js';

/** Up to this many steps are taken in at a glance, and need no filter. */
const FEW_STEPS = 5;

interface Props {
  readonly run: RunData;
  readonly of: RunRef;
  readonly now: number;
}

/** The row of the step that the diagnosis names, if that is one of this run's own. */
function keyAtFault({ diagnosis, status }: RunData): string | undefined {
  return diagnosis.step && diagnosis.executionId === status.execution_id ? stepKey(diagnosis.step.ordinal) : undefined;
}

export function StepsSection({ run, of, now }: Props): VNode {
  const { kind, mayCall } = useHost();
  const [folds, setFolds] = useState<ReadonlyMap<string, boolean>>(new Map());
  const [children, setChildren] = useState<ReadonlyMap<string, Loaded<Trail>>>(new Map());
  const [chosenKey, setChosenKey] = useChosenStep();
  const [revealed, setRevealed] = useState(chosenKey ? [chosenKey] : []);
  const [filter, setFilter] = useState(NO_FILTER);
  const filtered = useFilteredSteps(run.steps, of, filter);
  const { status } = run;
  const { steps } = filtered;

  const { trail, rows, unfoldedChildren } = useMemo(() => {
    const own: Trail = { ref: of, webUrl: status.web_url, steps };
    const all = rowsOf(own, {
      folds,
      children: kind === 'file' ? undefined : children,
      revealed,
      isFiltered: steps !== run.steps,
    });
    const unfolded = all.flatMap((row) =>
      row.kind === 'work' && row.child && row.isUnfolded ? [[row.key, row.child] as const] : [],
    );
    return { trail: own, rows: all, unfoldedChildren: unfolded };
  }, [steps, status.web_url, folds, children, revealed]);

  const selectedKey = chosenKey === undefined ? keyAtFault(run) : (chosenKey ?? undefined);
  const selected = rows.find((row): row is WorkRow => row.key === selectedKey && row.kind === 'work');
  const tree = treeOf(run.steps);
  const axis = {
    from: Math.min(Date.parse(status.start_time), tree.from),
    to: Math.max(status.end_time === null ? now : Date.parse(status.end_time), tree.to),
  };
  const mayRetry = mayCall('workflow_execution_retry') && status.end_time !== null && of.runId === undefined;

  function goToNextFailure(): void {
    const after = Number(/^step:(\d+)/.exec(selectedKey ?? '')?.[1] ?? 0);
    const failures = steps.filter(isFailure);
    const next = failures.find(({ ordinal }) => ordinal > after) ?? failures[0];
    if (!next) return;
    const key = stepKey(next.ordinal);
    // The user may have folded one of its ancestors.
    setFolds(new Map([...folds].filter(([, isUnfolded]) => isUnfolded)));
    setRevealed([...revealed, key]);
    setChosenKey(key);
  }

  const emptyTitle = status.end_time === null ? 'No step has begun yet' : 'This run had no steps';
  const noMatchTitle = filtered.isSearching ? 'Searching the steps’ values…' : 'No step matches';

  return (
    <div class="steps">
      {unfoldedChildren.map(([key, child]) => (
        <ChildFeed
          key={key}
          child={child}
          onLoaded={(loaded) => {
            setChildren((known) => new Map(known).set(key, loaded));
          }}
        />
      ))}
      <div class="stack">
        {run.steps.length > FEW_STEPS && (
          <StepToolbar
            filter={filter}
            onFilter={setFilter}
            filtered={filtered}
            total={run.steps.length}
            onNextFailure={goToNextFailure}
          />
        )}
        <Failure error={filtered.error} />
        {rows.length === 0 ? (
          <Empty title={run.steps.length === 0 ? emptyTitle : noMatchTitle} />
        ) : (
          <Waterfall
            rows={rows}
            axis={axis}
            selectedKey={selectedKey}
            onSelect={setChosenKey}
            onFold={(key, isUnfolded) => {
              setFolds(new Map(folds).set(key, isUnfolded));
            }}
          />
        )}
      </div>
      <section
        class={`panel card padded stack${selected && chosenKey ? ' chosen' : ''}`}
        aria-label="Details"
        tabIndex={0}
      >
        {selected ? (
          <>
            <button
              class="quiet close"
              aria-label="Close the step"
              onClick={() => {
                setChosenKey(null);
              }}
            >
              <Icon name="close" />
            </button>
            <StepPanel
              key={selected.key}
              row={selected}
              now={axis.to}
              runToRetry={mayRetry && selected.trail === trail ? (status.run_id ?? undefined) : undefined}
            />
          </>
        ) : (
          <RunPanel run={run} of={of} />
        )}
      </section>
    </div>
  );
}
