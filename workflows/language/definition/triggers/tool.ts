import { truncate, isRecord, type JsonObject } from '../../../../core/json.js';
import type { Problem } from '../problems.js';

const PREFIX = 'run_';
/** MCP allows 128 characters and dots, but clients hand the name to model providers, which allow neither. */
const MAX_NAME_LENGTH = 64;
/**
 * A provider refuses a model's whole request over any other name, so one such tool would break all of a client's tools.
 */
export const ARGUMENT_NAME = /^[\w.-]{1,64}$/;

export function flowToolName(flowName: string): string {
  return PREFIX + flowName.replaceAll('.', '_');
}

export function isFlowToolName(name: string): boolean {
  return name.startsWith(PREFIX);
}

function toolNameProblem(flowName: string, inputSchema: JsonObject): string | undefined {
  const name = flowToolName(flowName);
  if (!/^[\w-]+$/.test(name))
    return `A tool's name may contain only ASCII letters, digits, _ and -, so it cannot be "${name}". Rename the flow.`;
  if (name.length > MAX_NAME_LENGTH)
    return `The tool's name, "${name}", is over the limit of ${MAX_NAME_LENGTH} characters. Shorten the flow's name.`;
  const inputs = Object.keys(isRecord(inputSchema.properties) ? inputSchema.properties : {});
  const invalidName = inputs.find((input) => !ARGUMENT_NAME.test(input));
  if (invalidName !== undefined)
    return `A tool's argument is named with up to 64 ASCII letters, digits, _, . and -, so it cannot be "${truncate(invalidName, 100)}". Rename the input.`;
  const takesAnything = Object.keys(inputSchema).every((keyword) => keyword === '$schema');
  if (takesAnything || inputSchema.type === 'object') return undefined;
  return "A tool's arguments are a map, so the flow's `input` must be a z.object().";
}

/** Why a flow cannot be offered as a tool. */
export function toolProblems(flowName: string, inputSchema: JsonObject): Problem[] {
  const message = toolNameProblem(flowName, inputSchema);
  return message === undefined ? [] : [{ at: ['on', 'tool'], message }];
}
