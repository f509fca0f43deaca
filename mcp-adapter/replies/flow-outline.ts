/** What a flow does and what starts it, for drawing it. */
import { z } from 'zod';
import { truncate } from '../../core/json.js';
import { joinPath, ON_FAILURE } from '../../core/label.js';
import type { ProjectFlow } from '../../project/flows/flow.js';
import type { Definition, StepDefinition } from '../../workflows/language/definition/schema.js';
import { flowToolName } from '../../workflows/language/definition/triggers/tool.js';
import { schemeNameOf } from '../../workflows/language/definition/triggers/verify.js';
import { hooksOf } from '../../workflows/language/definition/triggers/webhook.js';
import { hasRetries, innerSteps, typeOfStep } from '../../workflows/language/definition/walk.js';

const EXPRESSION_BYTES = 120;
const FEATURES = ['retry', 'timeout', 'verify', 'write', 'recover', 'undo', 'continueOnError'] as const;

export const flowNode = z.object({
  path: z.string(),
  name: z.string(),
  type: z.string(),
  detail: z.string().optional(),
  condition: z.string().optional(),
  features: z.array(z.string()),
});

export const trigger = z.object({ kind: z.string(), detail: z.string() });

type FlowNode = z.output<typeof flowNode>;

function truncateExpression(value: unknown): string | undefined {
  if (value === undefined) return undefined;
  return truncate(typeof value === 'string' ? value : JSON.stringify(value), EXPRESSION_BYTES);
}

const sleepText = ({ sleep }: StepDefinition): string | undefined =>
  typeof sleep === 'object' ? `until ${sleep.until}` : sleep;

function nodesOf(steps: readonly StepDefinition[], parent: string): FlowNode[] {
  return steps.flatMap((step) => {
    const path = joinPath(parent, step.id);
    const node = {
      path,
      name: step.name ?? step.id,
      type: typeOfStep(step),
      detail: truncateExpression(
        step.forEach ?? step.loop?.until ?? step.workflow ?? sleepText(step) ?? step.wait?.signal,
      ),
      condition: truncateExpression(step.if),
      features: FEATURES.filter((key) => (key === 'retry' ? hasRetries(step) : step[key])),
    };
    return [node, ...nodesOf(innerSteps(step), path)];
  });
}

/** A flat list, in which a node's path begins with its container's: some clients refuse a schema that refers to itself. */
function outlineOf({ steps, onFailure }: Definition): FlowNode[] {
  if (!onFailure) return nodesOf(steps, '');
  // No step's id has a space, so this path cannot be taken for one.
  const path = 'on failure';
  const handler = { path, name: ON_FAILURE, type: ON_FAILURE, features: [] };
  return [...nodesOf(steps, ''), handler, ...nodesOf(onFailure, path)];
}

function triggersOf({ name, on = {} }: ProjectFlow): z.output<typeof trigger>[] {
  return [
    ...hooksOf(name, on.webhook).map(({ path, verify }) => ({
      kind: 'webhook',
      detail: `/hooks/${path} (${schemeNameOf(verify)})`,
    })),
    ...(on.schedule ?? []).map(({ id }) => ({ kind: 'schedule', detail: `${name}.${id}` })),
    ...(on.fault ? [{ kind: 'fault', detail: String(on.fault.if ?? 'any') }] : []),
    ...(on.tool ? [{ kind: 'tool', detail: flowToolName(name) }] : []),
  ];
}

/** A TypeScript flow has no `steps`, since they are known only as it runs. */
export function flowDetails(flow: ProjectFlow): { steps?: FlowNode[]; triggers: z.output<typeof trigger>[] } {
  return { ...(flow.kind === 'yaml' && { steps: outlineOf(flow.definition) }), triggers: triggersOf(flow) };
}
