/** Finds what a key of a test names, such as `hold`, `reserve[2]/hold`, `deploy/undo` or `notify/send`. */
import { readDefinitionText } from '../project/flows/texts.js';
import { type Flows } from '../project/flows/index.js';
import { ON_FAILURE } from '../core/label.js';
import { suggest } from '../core/suggest.js';
import { approvalOfTool, toolNameOf } from '../workflows/language/definition/agent-tool.js';
import type { AgentTool, StepBody } from '../workflows/language/definition/schema.js';
import { formOf, innerSteps, type Form } from '../workflows/language/definition/walk.js';
import { splitIndex } from '../workflows/testing/paths.js';

export interface Target {
  /** Its whole path, with the indexes that the key gave. */
  readonly pattern: string;
  /** A check, a write, an agent's tool and a step with `detach` are `uses`. Undefined for a step in TypeScript, which only a run can tell. */
  readonly form?: Form;
  /** False when only a run can show that its names exist, since code or an MCP server makes them up. */
  readonly hasKnownNames: boolean;
  /** The names of the calls that belong to it, such as `write` and `undo`. */
  readonly parts: readonly string[];
  /** Set on an agent's tool that has `approval`. */
  readonly needsApproval?: boolean;
}

/** Something that one part of a key can name. */
interface Place {
  readonly name: string;
  /** The ids of the containers on the way to it, which a key may leave out. */
  readonly via?: readonly string[];
  readonly form?: Form;
  /** False when the project's files do not show that it exists. */
  readonly isKnown?: boolean;
  readonly hasIndex?: (index: number) => boolean;
  readonly parts?: readonly string[];
  readonly needsApproval?: boolean;
  /** What the next part of the key can name. It is passed that part, since some names cannot be listed. */
  readonly inside?: (wanted: string) => Place[];
}

const HANDLERS = ['recover', 'undo'] as const;
type Node = StepBody & { readonly undo?: StepBody };

function callsOf({ verify = [], write = [], approval }: Node): Place[] {
  const listed = Object.entries({ verify, write })
    .filter(([, list]) => list.some(({ uses }) => uses !== undefined))
    .map(([name, list]) => ({ name, hasIndex: (index: number) => list[index]?.uses !== undefined }));
  return [...listed, ...(approval ? [{ name: 'notify' }] : [])].map((call) => ({ ...call, form: 'uses' }));
}

function placeOfTool(flows: Flows, name: string, tool: AgentTool): Place {
  const { workflow } = tool;
  const needsApproval = approvalOfTool(tool) !== undefined;
  return {
    name,
    form: workflow === undefined ? 'uses' : 'workflow',
    needsApproval,
    inside: (wanted) => [
      ...(workflow === undefined ? [] : placesInFlow(flows, workflow, wanted)),
      ...(needsApproval ? [{ name: 'notify', form: 'uses' } as const] : []),
    ],
  };
}

function stepsInside(flows: Flows, node: Node, via: readonly string[]): Place[] {
  return [
    ...innerSteps(node).flatMap((step) => [
      { ...placeOf(flows, step.id, step), via },
      ...stepsInside(flows, step, [...via, step.id]),
    ]),
    ...HANDLERS.flatMap((name) => (node[name] ? stepsInside(flows, node[name], [...via, name]) : [])),
  ];
}

function placeOf(flows: Flows, name: string, node: Node): Place {
  const handlers = HANDLERS.flatMap((handler) => (node[handler] ? placeOf(flows, handler, node[handler]) : []));
  const tools = node.agent?.tools ?? [];
  const listed = tools.flatMap((tool) =>
    [toolNameOf(tool) ?? tool.only ?? []].flat().map((toolName) => placeOfTool(flows, toolName, tool)),
  );
  const own = [...callsOf(node), ...listed, ...handlers];
  const unlisted = tools.find(({ mcp, only }) => mcp !== undefined && !only);
  return {
    name,
    form: node.detach ? 'uses' : formOf(node),
    hasIndex: () => node.forEach !== undefined || node.loop !== undefined,
    parts: own.map((part) => part.name),
    inside: (wanted) => [
      ...own,
      ...stepsInside(flows, node, []),
      ...(node.workflow === undefined || node.detach ? [] : placesInFlow(flows, node.workflow, wanted)),
      ...(unlisted ? [{ ...placeOfTool(flows, wanted, unlisted), isKnown: false }] : []),
    ],
  };
}

const STEP_IN_CODE = /\b(?:step|approval)\s*(?:<[^(]*>)?\(\s*(['"`])(.*?)\1/g;

/** Code can build an id as it runs, so any name is accepted. One that appears in the file counts as known. */
function placeInCode(flows: Flows, path: string, name: string): Place {
  const source = readDefinitionText(path);
  const isSpelledOut = [...source.matchAll(STEP_IN_CODE)].some((match) => match[2] === name);
  const isChild = !isSpelledOut && flows.valid.has(name);
  const calls = ['verify', 'write', 'recover'].map((part) => ({
    name: part,
    isKnown: new RegExp(`\\b${part}\\s*[:(]`).test(source),
    hasIndex: () => true,
  }));
  const notify = { name: 'notify', form: 'uses', isKnown: /\bapproval\b/.test(source) } as const;
  return {
    name,
    form: isChild ? 'workflow' : undefined,
    isKnown: isSpelledOut || (isChild && source.includes(name)),
    hasIndex: () => !isChild,
    inside: (wanted) => (isChild ? placesInFlow(flows, name, wanted) : [...calls, notify]),
  };
}

function placesInFlow(flows: Flows, name: string, wanted: string): Place[] {
  const flow = flows.get(name);
  if (flow.kind === 'typescript') return [placeInCode(flows, flow.source.path, wanted)];
  const { steps, onFailure } = flow.definition;
  const cleanup = onFailure
    ? [placeOf(flows, ON_FAILURE, { steps: onFailure }), ...stepsInside(flows, { steps: onFailure }, [ON_FAILURE])]
    : [];
  return [...stepsInside(flows, { steps }, []), ...cleanup];
}

/** What a key names in a flow, or else why it names nothing. */
export function findTarget(flows: Flows, flow: string, key: string): Target | string {
  let place: Place = { name: flow, inside: (wanted) => placesInFlow(flows, flow, wanted) };
  const path: string[] = [];
  let hasKnownNames = true;
  for (const part of key.split('/')) {
    const { name, index } = splitIndex(part);
    const candidates = place.inside?.(name) ?? [];
    const found = candidates.find((candidate) => candidate.name === name);
    if (!found) {
      const names = candidates.map((candidate) => candidate.name);
      return `${place.name} has no ${path.length === 0 ? 'step' : 'step or call'} "${name}". ${suggest(name, names)}`;
    }
    if (index !== undefined && !found.hasIndex?.(index))
      return `There is no "${part}". An index, from 0, is for an item, a pass, a write or a check that calls an action.`;
    path.push(...(found.via ?? []), part);
    hasKnownNames &&= found.isKnown !== false;
    place = found;
  }
  return {
    pattern: path.join('/'),
    form: place.form,
    hasKnownNames,
    parts: place.parts ?? [],
    needsApproval: place.needsApproval,
  };
}
