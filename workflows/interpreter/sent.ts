/** Works out what a step would send now, to compare with the digest of what an earlier run sent. */
import { workflowInfo } from '@temporalio/workflow';
import { detachActivity } from '../../core/detach.js';
import { digestOf, questionDigest } from '../../core/digest.js';
import { memoized } from '../../core/memoized.js';
import { childFlowsOf } from '../language/definition/agent-tool.js';
import { referencesOf } from '../language/definition/field-expressions.js';
import { templateFields } from '../language/definition/fields.js';
import type { StepBody } from '../language/definition/schema.js';
import { fieldsOf, withDefaults } from '../language/definition/walk.js';
import { ownValue } from '../../core/json.js';
import { StepFailure } from '../recorder/failure.js';
import { sentDigest, type FinishedStep } from '../resume-format.js';
import type { Plan } from '../run-state.js';
import { planFor } from './child-plan.js';
import { Evaluator, valueAt, variablesOf, type ActiveNode } from './environment.js';
import { firstTurnOf } from './forms/agent.js';
import { questionOf } from './forms/approval.js';
import { wakeTimeOf } from './forms/sleep.js';
import { referencesIn } from './undo.js';

/** The name and the first argument of the step's call, as history has them. Null for a form that sends nothing. */
function callOf(active: ActiveNode): unknown {
  const evaluator = new Evaluator(active.node, active.env);
  switch (active.form) {
    case 'uses':
      return [active.node.uses, evaluator.value(active.node.with ?? {})];
    case 'workflow': {
      const { workflow, detach, with: template } = active.node;
      const flow = ownValue(active.env.run.state.plan.flows, workflow);
      return [
        detach ? detachActivity(workflow) : workflow,
        flow ? withDefaults(flow.definition.inputs, evaluator.value(template)) : evaluator.value(template),
      ];
    }
    case 'agent':
      return [active.node.agent.model ?? 'default', { ...firstTurnOf(active), toolInputs: toolInputsDigest(active) }];
    case 'wait':
      return evaluator.text(active.node.wait.signal);
    case 'sleep':
      return wakeTimeOf(active) ?? null;
    default:
      return null;
  }
}

const withoutLines = (node: object): unknown =>
  JSON.parse(JSON.stringify(node, (key, value: unknown) => (key === 'lines' ? undefined : value)));

const textDigestOf = memoized((node: StepBody) => digestOf(withoutLines(node)));

/**
 * The calls of a single step's `recover` are not kept one by one, so one digest covers them all: its text, and what it
 * reads.
 */
export function recoveryDigest({ node: { recover }, env }: ActiveNode): string | undefined {
  if (!recover) return undefined;
  const variables = variablesOf(env);
  return digestOf([textDigestOf(recover), referencesIn(recover).map((reference) => valueAt(variables, reference))], 8);
}

/** The definitions that a flow's child runs, and the vars that they read. */
const planDigestOf = memoized(({ flows, vars }: Plan) =>
  digestOf([Object.values(flows).map(({ definition }) => withoutLines(definition)), vars]),
);

/**
 * A model never sees the `with` of its tools, or the flows behind them, so one digest covers those: their text, and
 * what they read.
 */
export function toolInputsDigest({ node, env }: ActiveNode): string | undefined {
  const templates = node.agent?.tools?.map((tool) => tool.with);
  // The agents of an execution that an earlier release began may have recorded none.
  if (!templates || !env.run.state.keysCoverInput) return undefined;
  const variables = variablesOf(env);
  const values = referencesOf(templateFields(templates, [])).map((reference) => valueAt(variables, reference));
  const flows = childFlowsOf(node).map((name) => planDigestOf(planFor(env.run.state.plan, name)));
  return digestOf([templates, values, ...flows], 8);
}

function followUpsOf(active: ActiveNode, { result, isRecovered }: FinishedStep): unknown[] {
  if (result.status !== 'COMPLETED') return [];
  if (isRecovered) return [recoveryDigest(active)];
  const evaluator = new Evaluator(active.node, active.env, { output: result.output ?? null });
  return (active.node.write ?? []).map((write) => [write.uses, evaluator.value(write.with ?? {})]);
}

/**
 * Undefined when an expression fails.
 * @param earlier The step's result, if it has one, which its writes receive.
 * @param saw Replaces the call for a container, which makes none.
 */
export function digestNow(active: ActiveNode, earlier: FinishedStep | undefined, saw?: string): string | undefined {
  try {
    // A given approval is compared by what it covers. A rejection or a timeout applies only to its question.
    const isUndecided = active.form === 'approval' && earlier?.result.status !== 'COMPLETED';
    const call = isUndecided ? questionDigest(questionOf(active), workflowInfo().runId) : (saw ?? callOf(active));
    return sentDigest([call, ...(earlier ? followUpsOf(active, earlier) : [])]);
  } catch (error) {
    if (!(error instanceof StepFailure)) throw error;
    return undefined;
  }
}

/**
 * Two digests: of the values that a container's checks read, and of those together with its writes' text and values.
 */
export function seenDigests({ node, env }: ActiveNode, output: unknown): { byChecks?: string; byAll: string } {
  const { verify, write } = node;
  const variables = variablesOf(env, { output });
  const digest = (body: StepBody): string => {
    const values = referencesOf(fieldsOf(body)).map((reference) => valueAt(variables, reference));
    const writeText = body.write && withoutLines({ write: body.write });
    return digestOf([values, verify?.some(({ schema }) => schema) ? output : null, writeText ?? null], 8);
  };
  return { byChecks: verify?.length ? digest({ verify }) : undefined, byAll: digest({ verify, write }) };
}

/** Each digest that a container's own step may have, if nothing has changed for it. */
export function containerDigestsNow(
  active: ActiveNode,
  output: unknown,
  hadCompleted: boolean,
): (string | undefined)[] {
  const { byChecks, byAll } = seenDigests(active, output);
  if (!hadCompleted) return [byChecks, byAll].map((saw) => digestNow(active, undefined, saw));
  const now = { result: { status: 'COMPLETED', output } } as const;
  // Earlier releases did not record what checks saw. Those are made again, unless a write would have to be too.
  return [byChecks, ...(active.node.write ? [undefined] : [])].map((saw) => digestNow(active, now, saw));
}
