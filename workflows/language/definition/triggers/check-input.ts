/** Checks the `input` of a trigger against its flow. */
import { isList, isRecord, type JsonObject } from '../../../../core/json.js';
import { suggest } from '../../../../core/suggest.js';
import type { Problem } from '../problems.js';

/** What the checks of `on` need to know of its flow. */
export interface TriggeredFlow {
  readonly name: string;
  readonly inputSchema: JsonObject;
  /** The `signal` of each `wait`. Undefined for a TypeScript flow, whose handlers only a run knows. */
  readonly signals?: readonly string[];
  /** Undefined where the project's settings are not known. */
  readonly vars?: readonly string[];
}

export const isComputed = (text: string): boolean => text.includes('${{');

/** Only the keys of `input` can be checked here. Their values come with a delivery or a fault. */
export function inputKeyProblems(input: unknown, { inputSchema }: TriggeredFlow): Problem[] {
  const { type, properties, required, additionalProperties } = inputSchema;
  const isUnknownYet = input === undefined || (typeof input === 'string' && isComputed(input));
  if (isUnknownYet || type !== 'object') return [];
  if (!isRecord(input))
    return [{ at: ['input'], message: '"input" must be a map of the flow\'s inputs, or a ${{ }} that gives one.' }];
  const names = Object.keys(isRecord(properties) ? properties : {});
  const unknown = additionalProperties === false ? Object.keys(input).filter((key) => !names.includes(key)) : [];
  const missing = (isList(required) ? required.map(String) : []).filter((name) => !Object.hasOwn(input, name));
  return [
    ...unknown.map((key) => ({
      at: ['input', key],
      isKey: true,
      message: `The flow has no input "${key}". ${suggest(key, names)}`,
    })),
    ...missing.map((name) => ({ at: ['input'], message: `The flow's input "${name}" is missing. Add it.` })),
  ];
}
