/** Names the remaining effects that can be found only by reading the run's definitions or its children. */
import { hasCode } from '../../../core/errors.js';
import { ownValue } from '../../../core/json.js';
import { childFlowsOf } from '../../../workflows/language/definition/agent-tool.js';
import { nodesAlong } from '../../../workflows/language/definition/paths.js';
import { mayUndo } from '../../../workflows/language/definition/reach.js';
import { allNodes, formOf, isContainerForm } from '../../../workflows/language/definition/walk.js';
import type { Plan } from '../../../workflows/run-state.js';
import type { Temporal } from '../../temporal/connect.js';
import type { Executions } from '../../temporal/executions.js';
import { writesOf } from '../../trail/effects.js';
import { stepsOfEarlierAttempts, writesLeftBehind } from '../../trail/earlier-attempts.js';
import type { Execution } from '../../trail/execution.js';
import { childWorkflowsOf, type Step } from '../../trail/step.js';
import { undoneContainerOf } from '../../trail/undos.js';
import { plannedList, stepList } from '../../trail/words.js';
import { descendantsOf } from '../family.js';
import { storedState } from '../stored-state.js';

const MAX_CHILDREN = 100;
const UNREAD_RUNS =
  'Its first runs are past retention, or more than one call reads, so work of theirs may still stand and is not listed here.';

/** Whether a YAML flow, or one that it starts, has `retry` on a container or a child. */
function mayRepeatSteps({ flows }: Pick<Plan, 'flows'>, name: string): boolean {
  const names = new Set([name]);
  for (const next of names) {
    const definition = ownValue(flows, next)?.definition;
    for (const node of definition ? allNodes(definition) : []) {
      const children = node.detach ? [] : childFlowsOf(node);
      if (node.retry && (children.length > 0 || isContainerForm(formOf(node)))) return true;
      for (const child of children) names.add(child);
    }
  }
  return false;
}

/** The writes that failed attempts left behind. A completed run shows no other sign of them. */
async function leftByAttempts(
  executions: Executions,
  execution: Execution,
  plan: Pick<Plan, 'flows'>,
): Promise<string[]> {
  const repeated = new Set([...stepsOfEarlierAttempts(execution, plan)].map(({ path }) => path));
  const repeating = new Set(Object.keys(plan.flows).filter((name) => mayRepeatSteps(plan, name)));
  const isSuspect = (step: Step): boolean =>
    childWorkflowsOf(step).some(({ name }) => repeated.has(step.path) || repeating.has(name));
  const suspects = execution.trail.steps.filter(isSuspect);
  // All attempts at one path are read, since only the last shows which keys were sent again.
  const paths = [...new Set(suspects.map(({ path }) => path))];
  const read = new Set(paths.sort((a, b) => Number(repeated.has(b)) - Number(repeated.has(a))).slice(0, MAX_CHILDREN));
  const children = await descendantsOf(
    executions,
    suspects.filter(({ path }) => read.has(path)),
  );
  const left = writesLeftBehind(execution, plan, children);
  const unread = paths.length - read.size;
  return [
    ...(left.length > 0
      ? [`Written by an attempt that failed, not sent again, and may still stand: ${plannedList(left, execution.id)}.`]
      : []),
    ...(unread > 0 ? [`${unread} children were not examined for writes that a failed attempt has left.`] : []),
  ];
}

/** No event shows that a container has an `undo` until that runs. */
function leftByContainers({ name, trail, close }: Execution, { flows }: Pick<Plan, 'flows'>): string[] {
  const definition = ownValue(flows, name)?.definition;
  if (!definition || close?.status === 'COMPLETED' || close?.nextRunId !== undefined) return [];
  const left = trail.steps.filter((step) => {
    const isStanding = step.undone === undefined && undoneContainerOf(step) === undefined;
    if (!isStanding || !writesOf(step).some(({ status, label }) => status === 'COMPLETED' && !label?.hasUndo))
      return false;
    return nodesAlong(definition, step.path)
      ?.slice(0, -1)
      .some(({ undo }) => undo);
  });
  return left.length > 0 ? [`In a container whose undo did not run, and may still stand: ${stepList(left)}.`] : [];
}

/** Gives lines of evidence for a closed execution. */
export async function whatIsLeftBehind(
  { executions, decoder }: Pick<Temporal, 'executions' | 'decoder'>,
  closed: Execution,
): Promise<string[]> {
  if (!closed.run.isInterpreted) return [];
  // A diagnosis must work while the payload store is down. The trail alone then has to show the attempts.
  const stored = await storedState(decoder, closed).catch((error: unknown) => {
    if (!hasCode(error, 'UNAVAILABLE')) throw error;
  });
  const plan = stored?.plan ?? { flows: {} };
  const mayRepeat = !stored || mayRepeatSteps(plan, closed.name);
  const mayLackUndos = closed.close?.status !== 'COMPLETED' && mayUndo(plan, closed.name);
  if (!mayRepeat && !mayLackUndos) return [];
  const execution = stored && closed.hasUnreadRuns ? await executions.extend(closed, { fromStep: 1 }) : closed;
  return [
    ...(stored && execution.hasUnreadRuns ? [UNREAD_RUNS] : []),
    ...leftByContainers(execution, plan),
    ...(mayRepeat ? await leftByAttempts(executions, execution, plan) : []),
  ];
}
